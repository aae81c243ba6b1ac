/* Counts Xid errors: the driver's reports that a GPU, or a program on it, has failed. */
#ifndef JG_COLLECT_GPU_NVML_ERRORS_H
#define JG_COLLECT_GPU_NVML_ERRORS_H

#include "collect/gpu/nvidia.h"

void jg_nvidia_watch_errors(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);

#endif
