/* Lists the processes on an NVIDIA GPU, with whichever of three NVML versions the driver has. */
#ifndef JG_COLLECT_GPU_NVML_PROCESSES_H
#define JG_COLLECT_GPU_NVML_PROCESSES_H

#include "collect/gpu/nvidia.h"

void jg_nvidia_list_processes(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);
/* Sets `busy` in the GPU's processes. */
void jg_nvidia_read_process_utilization(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);

#endif
