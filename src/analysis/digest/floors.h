/* A lower bound on a process tree's memory over time, as a step function of bounded size. The sum
 * over ranks is memory that they surely held at once, which the sum of their peaks is not. */
#ifndef JG_ANALYSIS_DIGEST_FLOORS_H
#define JG_ANALYSIS_DIGEST_FLOORS_H

#include <stdint.h>

#include "base/buffer.h"

struct jg_level {
    double bytes;
    double unshared_bytes; /* the part that is not in shared memory or in files in memory */
};

/* From the end of the floor before, or from time 0. */
struct jg_floor {
    int64_t until_us;
    struct jg_level level;
    double highest_bytes; /* of the floors that were joined into it */
};

struct jg_floors {
    struct jg_buffer list;  /* of struct jg_floor */
    double tolerance_bytes; /* floors that differ by no more are joined; grows as the list fills */
    struct jg_level latest, top;
    int64_t top_us;
};

/* Takes a sample: the level at `time_us`, and the lowest since the sample before. */
void jg_floors_add(struct jg_floors *floors, int64_t time_us, struct jg_level level,
                   struct jg_level lowest);

#endif
