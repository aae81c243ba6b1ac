/* A lower bound on a process tree's memory over time, as a step function of bounded size. The sum
 * over ranks is memory that they surely held at once, which the sum of their peaks is not. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

struct jg_held_memory {
    double bytes;
    double unshared_bytes; /* the part that is not in shared memory or in files in memory */
};

/* From the end of the step before, or from time 0. */
struct jg_bound_step {
    int64_t until_us;
    struct jg_held_memory level;
    double highest_bytes; /* of the steps that were joined into it */
};

struct jg_lower_bound {
    struct jg_buffer list;  /* of struct jg_bound_step */
    double tolerance_bytes; /* steps that differ by no more are joined; grows as the list fills */
    struct jg_held_memory latest, top;
    int64_t top_us;
};

/* Takes a sample: the level at `time_us`, and the lowest since the sample before. */
void jg_lower_bound_add(struct jg_lower_bound *bound, int64_t time_us, struct jg_held_memory level,
                        struct jg_held_memory lowest);
