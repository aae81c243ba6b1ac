/* Publishes the job's own gauges and its allocators' figures to the recorders. Thread-safe. */
#pragma once

#include "marks/wire.h"

void jg_gauge_publish(const char *name, double value);
/* This works before there is a recorder, so that one which joins later knows the old peak. */
void jg_allocator_publish(const struct jg_allocator_identity *identity,
                          const int64_t figures[JG_FIGURES]);
