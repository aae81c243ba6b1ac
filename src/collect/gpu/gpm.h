/* The precise metrics from NVML's GPU Performance Monitoring (GPM), on Hopper and newer. */
#ifndef JG_COLLECT_GPU_GPM_H
#define JG_COLLECT_GPU_GPM_H

#include "collect/gpu/nvidia.h"

/* Returns whether this GPU has them. */
bool jg_gpm_start(struct jg_gpu *gpu);
void jg_gpm_read(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);

#endif
