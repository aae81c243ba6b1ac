/* The meters of a job's memory: the whole, its fullest limits, and what stands beside it. */
#ifndef JG_VIEWS_MODEL_MEMORY_METERS_H
#define JG_VIEWS_MODEL_MEMORY_METERS_H

#include "analysis/job/job.h"
#include "views/model/meter.h"

void jg_memory_meters_make(struct jg_buffer *meters, const struct jg_job *job, enum jg_span span);

#endif
