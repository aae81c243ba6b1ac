/* The time that threads spent at each stack, in buckets of the job's time. Buckets widen as the job
 * grows long or varied, which bounds its size. */
#pragma once

#include "recording/stacks.h"

enum {
    JG_MOST_PROFILE_BUCKETS = 512
};

struct jg_profile_cell {
    struct jg_profile_key {
        struct jg_activity_key doing;
        int64_t bucket; /* it begins at this many times `bucket_us`, which may be before 0 */
    } key;
    int64_t pid;
    double seconds, cpu_seconds;
    double gpu_idle_seconds; /* NAN if unknown */
};

/* Zeroed, it is empty. */
struct jg_profile {
    struct jg_map cells; /* of struct jg_profile_cell, in no order */
    int64_t bucket_us;
    int64_t first_bucket, last_bucket;
};

/* Spreads the cell's time evenly over the span. Its bucket is ignored. */
void jg_profile_add(struct jg_profile *profile, struct jg_profile_cell cell, int64_t from_us,
                    int64_t to_us);
/* Widens the buckets, until there are no more than so many of them and of cells. */
void jg_profile_coarsen(struct jg_profile *profile, int64_t most_buckets, size_t most_cells);
/* The share of a cell's bucket that lies between two times, in seconds. */
double jg_profile_overlap(const struct jg_profile *profile, const struct jg_profile_cell *cell,
                          double from, double to);
void jg_profile_cell_add(struct jg_profile_cell *sum, const struct jg_profile_cell *cell,
                         double share);
