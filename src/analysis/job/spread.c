#include "analysis/job/spread.h"

#include <stdlib.h>

enum {
    MOST_MISSING = 65536
};

static double figure_of(const struct jg_rank *rank, enum jg_spread_figure figure)
{
    return figure == JG_SPREAD_WALL  ? rank->totals.run_seconds
           : figure == JG_SPREAD_CPU ? rank->totals.tree.cpu_seconds
                                     : rank->totals.tree.peak_bytes;
}

static struct jg_spread spread_of(const struct jg_job *job, enum jg_spread_figure figure)
{
    struct jg_spread spread = {NAN, NAN, NAN, NULL};
    JG_AUTO_BUFFER values = {0};
    for (size_t i = 0; i < job->rank_count; i++) {
        const struct jg_rank *rank = &JG_ITEMS(&job->ranks, struct jg_rank)[i];
        double value = figure_of(rank, figure);
        if (isnan(value))
            continue;
        jg_buffer_add(&values, &value, sizeof value);
        spread.highest = value <= spread.high ? spread.highest : rank;
        spread.low = jg_smaller(spread.low, value);
        spread.high = jg_larger(spread.high, value);
    }
    size_t count = JG_ITEM_COUNT(&values, double);
    if (count > 0) {
        qsort(values.data, count, sizeof(double), jg_compare_doubles);
        spread.median = JG_ITEMS(&values, double)[(count - 1) / 2];
    }
    return spread;
}

void jg_find_spreads(struct jg_job *job)
{
    for (enum jg_spread_figure figure = 0; figure < JG_SPREADS; figure++)
        job->spreads[figure] = spread_of(job, figure);
}

static void add_missing(struct jg_job *job, int64_t from, int64_t to)
{
    job->missing_count += to - from;
    for (int64_t rank = from;
         rank < to && JG_ITEM_COUNT(&job->missing, int64_t) < MOST_MISSING && !job->missing.failed;
         rank++)
        jg_buffer_add(&job->missing, &rank, sizeof rank);
}

void jg_find_missing_ranks(struct jg_job *job, bool is_of_folder)
{
    int64_t expected = job->lead->ranks, next = 0;
    bool may_be_alone = !is_of_folder || !jg_allocation_has_other_ranks(&job->lead->allocation);
    if (((job->rank_count < 2 || job->launch_count > 1) && may_be_alone) || expected < 1)
        return;
    for (size_t i = 0; i < job->rank_count; i++) {
        const struct jg_rank *each = &JG_ITEMS(&job->ranks, struct jg_rank)[i];
        int64_t rank = each->rank;
        if (each->launch == job->lead->launch && rank >= next && rank < expected) {
            add_missing(job, next, rank);
            next = rank + 1;
        }
    }
    add_missing(job, next, expected);
}
