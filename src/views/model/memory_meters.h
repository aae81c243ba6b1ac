/* The meters of a job's memory: the whole, its fullest limits, and what stands beside it. */
#pragma once

#include "analysis/job/job.h"
#include "views/model/meter.h"

void jg_memory_meters_make(struct jg_buffer *meters, const struct jg_job *job,
                           enum jg_period period);
