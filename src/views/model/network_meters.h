/* The meters of network traffic, which say whose traffic it is. */
#pragma once

#include "analysis/job/job.h"

/* Whether that is more than any node or pod has beside a job. */
bool jg_is_notable_traffic(const struct jg_job *job, double bytes);
void jg_network_meters_make(struct jg_buffer *meters, const struct jg_job *job);
