/* Decides which processes on a GPU are the job's, and so the job's share of its memory and time. */
#pragma once

#include "collect/gpu/inventory.h"

/* Call once a GPU's processes are listed: it adopts one that the job turns out to use. */
void jg_gpu_find_owners(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);
/* Call after its figures are read: it adds those of the job. */
void jg_gpu_set_job_share(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);
