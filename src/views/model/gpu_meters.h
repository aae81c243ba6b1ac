/* The meters of a job's GPUs: for each, or for all, one of how busy it was and one of its memory.
 * Then those of frameworks' allocators. */
#pragma once

#include "analysis/job/job.h"
#include "views/model/meter.h"

void jg_gpu_meters_make(struct jg_buffer *meters, const struct jg_job *job, enum jg_period period,
                        size_t most_gpus);
/* The N of "GPU N". Every rank counts its GPUs from 0, so those of several are numbered anew. */
size_t jg_gpu_number(const struct jg_job *job, const struct jg_gpu_use *gpu);
/* Its latest readings, or else the means and peaks of the whole run in their place. */
struct jg_gpu_now jg_gpu_figures(const struct jg_gpu_use *gpu, enum jg_period period);
