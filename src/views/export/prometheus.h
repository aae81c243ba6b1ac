/* Writes the latest values of recordings in Prometheus's text format. Not thread-safe. */
#pragma once

#include "views/export/points.h"

#define JG_PROMETHEUS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Makes `page` a snapshot, in a sixth of the memory that its text takes. What several recordings of
 * a job see appears once. It reorders `recordings`, a list of struct jg_metrics_input. */
void jg_prometheus_gather(struct jg_buffer *page, struct jg_buffer *recordings);
/* Gives the next bytes of its text. Returns how many, 0 at the end, or -1 without memory. */
int64_t jg_prometheus_read(struct jg_buffer *page, char *out, size_t room);
