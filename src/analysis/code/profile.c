#include "analysis/code/profile.h"

#include "base/clock.h"

#define FIRST_BUCKET_US (100 * JG_MILLISECOND)

enum {
    /* These take 2 MiB, also in the recorder, for its summary. */
    MOST_CELLS = 32 << 10,
    /* So few buckets are not joined to save cells. */
    FEWEST_BUCKETS = 4,
};

static int64_t divide_down(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

void jg_profile_cell_add(struct jg_profile_cell *sum, const struct jg_profile_cell *cell,
                         double share)
{
    if (sum->pid == 0)
        sum->gpu_idle_seconds = NAN;
    if (sum->pid == 0 || share * cell->seconds > sum->seconds)
        sum->pid = jg_max(cell->pid, 1);
    sum->seconds += share * cell->seconds;
    sum->cpu_seconds += share * cell->cpu_seconds;
    sum->gpu_idle_seconds = jg_sum(sum->gpu_idle_seconds, share * cell->gpu_idle_seconds);
}

static void add_cell(struct jg_map *cells, const struct jg_profile_cell *cell, double share)
{
    struct jg_profile_cell *sum = JG_MAP_GET(cells, struct jg_profile_cell, &cell->key);
    if (sum)
        jg_profile_cell_add(sum, cell, share);
}

static void double_buckets(struct jg_profile *profile)
{
    struct jg_map joined = {0};
    JG_EACH_ITEM (cell, &profile->cells.items, struct jg_profile_cell) {
        cell->key.bucket = divide_down(cell->key.bucket, 2);
        add_cell(&joined, cell, 1);
    }
    jg_map_free(&profile->cells);
    *profile =
        (struct jg_profile){joined, 2 * profile->bucket_us, divide_down(profile->first_bucket, 2),
                            divide_down(profile->last_bucket, 2)};
}

void jg_profile_coarsen(struct jg_profile *profile, int64_t most_buckets, size_t most_cells)
{
    for (int64_t count;
         (count = profile->last_bucket - profile->first_bucket + 1) > FEWEST_BUCKETS &&
         (count > most_buckets ||
          JG_ITEM_COUNT(&profile->cells.items, struct jg_profile_cell) > most_cells);)
        double_buckets(profile);
}

void jg_profile_add(struct jg_profile *profile, struct jg_profile_cell cell, int64_t from_us,
                    int64_t to_us)
{
    to_us = jg_max(to_us, from_us + 1);
    if (profile->bucket_us == 0) {
        profile->bucket_us = FIRST_BUCKET_US;
        profile->first_bucket = profile->last_bucket = divide_down(from_us, FIRST_BUCKET_US);
    }
    profile->first_bucket = jg_min(profile->first_bucket, divide_down(from_us, profile->bucket_us));
    profile->last_bucket = jg_max(profile->last_bucket, divide_down(to_us - 1, profile->bucket_us));
    jg_profile_coarsen(profile, JG_MOST_PROFILE_BUCKETS, MOST_CELLS);
    int64_t width_us = profile->bucket_us;
    for (cell.key.bucket = divide_down(from_us, width_us); cell.key.bucket * width_us < to_us;
         cell.key.bucket++) {
        int64_t inside_us = jg_min(to_us, (cell.key.bucket + 1) * width_us) -
                            jg_max(from_us, cell.key.bucket * width_us);
        add_cell(&profile->cells, &cell, (double)inside_us / (double)(to_us - from_us));
    }
}

double jg_profile_overlap(const struct jg_profile *profile, const struct jg_profile_cell *cell,
                          double from, double to)
{
    double width = jg_seconds(profile->bucket_us), start = (double)cell->key.bucket * width;
    return jg_larger(jg_smaller(to, start + width) - jg_larger(from, start), 0) / width;
}
