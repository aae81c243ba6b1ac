/* The precise metrics from a running DCGM host engine, for cards older than Hopper. We only ever
 * connect to one: an engine of our own would need root. Our groups end with the connection. */
#ifndef JG_COLLECT_GPU_DCGM_H
#define JG_COLLECT_GPU_DCGM_H

#include "collect/gpu/nvidia.h"

/* Returns whether an engine serves this GPU. */
bool jg_dcgm_start(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);
void jg_dcgm_read(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);

#endif
