/* How busy each CPU was between two readings of /proc/stat. */
#pragma once

#include "collect/allocation/allocation.h"

struct jg_core {
    int64_t busy_ticks, all_ticks;
    double busy_share; /* since the reading before; NAN at the first */
};

/* Updates a list of struct jg_core: those of `cpus`, or all if it has none, counted from 0. */
void jg_cores_read(struct jg_buffer *cores, const struct jg_cpus *cpus);
/* Reads the numbers of a line of /proc/stat that starts with "cpu". */
struct jg_core jg_parse_core(const char *numbers);
