/* How a job's ranks differ: the spread of their figures, the stragglers, and those that are
 * missing. */
#include <stdio.h>
#include <stdlib.h>

#include "analysis/job/job.h"
#include "base/units.h"

#define STRAGGLING_RATIO 1.25
#define LEAST_LAG_SECONDS 0.5
/* Of the job's time: a smaller lag in a phase holds nobody up. */
#define LEAST_LAG_SHARE 0.05

enum {
    MOST_STRAGGLERS = 64,
    MOST_MISSING = 65536
};

static double figure_of(const struct jg_rank *rank, enum jg_spread_figure figure)
{
    return figure == JG_SPREAD_WALL  ? rank->wall_seconds
           : figure == JG_SPREAD_CPU ? rank->tree.cpu_seconds
                                     : rank->tree.peak_bytes;
}

static struct jg_spread spread_of(const struct jg_job *job, enum jg_spread_figure figure)
{
    struct jg_spread spread = {NAN, NAN, NAN, NULL};
    JG_AUTO_BUFFER values = {0};
    for (size_t i = 0; i < job->outer_count; i++) {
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

static void add_straggler(struct jg_job *job, const struct jg_rank *rank, double seconds,
                          double usual, const char *phase)
{
    JG_EACH_ITEM (other, &job->stragglers, const struct jg_straggler) {
        if (other->rank == rank)
            return;
    }
    struct jg_straggler straggler = {
        .rank = rank, .seconds = seconds, .usual_seconds = usual, .is_in_phase = phase != NULL};
    snprintf(straggler.message, sizeof straggler.message,
             "%s took %s%s%s%s, against %s for the others.", jg_rank_label(rank).text,
             jg_format_duration(seconds).text, phase ? " in \"" : "", phase ? phase : "",
             phase ? "\"" : "", jg_format_duration(usual).text);
    if (JG_ITEM_COUNT(&job->stragglers, struct jg_straggler) < MOST_STRAGGLERS)
        jg_buffer_add(&job->stragglers, &straggler, sizeof straggler);
}

static bool lags(double seconds, double usual, double least)
{
    return seconds > STRAGGLING_RATIO * usual &&
           seconds - usual > jg_larger(least, LEAST_LAG_SECONDS);
}

/* As in a barrier: most ranks are long in it, and the one they wait for is brief. */
static bool is_a_wait(const struct jg_phase_spread *spread, const struct jg_phase_row *row)
{
    double mean_ns = (double)row->wall_ns / (double)spread->recordings;
    return (double)spread->most_ns - mean_ns < 0.75 * (mean_ns - (double)spread->least_ns);
}

/* Ranks that wait for each other end together, so only a phase can show which they waited for. With
 * two, the one that waits would stand out as much. */
static void find_stragglers(struct jg_job *job)
{
    const struct jg_rank *ranks = JG_ITEMS(&job->ranks, struct jg_rank);
    const struct jg_phase_spread *spread =
        JG_ITEMS(&job->lists.phase_spreads, struct jg_phase_spread);
    for (size_t i = 0; i < JG_ITEM_COUNT(&job->lists.phase_spreads, struct jg_phase_spread);
         i++, spread++) {
        const struct jg_phase_row *row =
            &JG_ITEMS(&job->lists.marks.phases, struct jg_phase_row)[i];
        double most = (double)spread->most_ns / 1e9;
        double usual =
            ((double)row->wall_ns / 1e9 - most) / (double)jg_max(spread->recordings - 1, 1);
        if (spread->recordings >= 3 && row->name[0] && jg_known(ranks[spread->most_in].ranks) &&
            lags(most, usual, LEAST_LAG_SHARE * job->summary.wall_seconds) &&
            !is_a_wait(spread, row))
            add_straggler(job, &ranks[spread->most_in], most, usual, row->name);
    }
    /* Where one has failed, the others' times say only how long they took to notice. */
    double usual = job->spreads[JG_SPREAD_WALL].median;
    for (size_t i = 0; i < job->outer_count && isnan(job->lead->failed_after); i++) {
        if (jg_known(ranks[i].ranks) && lags(ranks[i].wall_seconds, usual, 0))
            add_straggler(job, &ranks[i], ranks[i].wall_seconds, usual, NULL);
    }
}

static void add_missing(struct jg_job *job, int64_t from, int64_t to)
{
    job->missing_count += to - from;
    for (int64_t rank = from;
         rank < to && JG_ITEM_COUNT(&job->missing, int64_t) < MOST_MISSING && !job->missing.failed;
         rank++)
        jg_buffer_add(&job->missing, &rank, sizeof rank);
}

/* One recording may be all that was asked for. */
static void find_missing(struct jg_job *job)
{
    int64_t expected = job->lead->ranks, next = 0;
    bool may_be_alone =
        !job->is_of_folder || !jg_allocation_has_other_ranks(&job->summary.digest->allocation);
    if ((job->outer_count < 2 && may_be_alone) || expected < 1)
        return;
    for (size_t i = 0; i < job->outer_count; i++) {
        int64_t rank = JG_ITEMS(&job->ranks, struct jg_rank)[i].rank;
        if (rank >= next && rank < expected) {
            add_missing(job, next, rank);
            next = rank + 1;
        }
    }
    add_missing(job, next, expected);
}

void jg_describe_ranks(struct jg_buffer *out, const int64_t *ranks, size_t count, int64_t total)
{
    enum {
        MOST_RUNS = 8
    };
    size_t first = 0;
    for (int run = 0; run < MOST_RUNS && first < count; run++) {
        size_t last = first;
        while (last + 1 < count && ranks[last + 1] - 1 == ranks[last])
            last++;
        jg_buffer_printf(out, "%s%lld", run ? ", " : "", (long long)ranks[first]);
        if (last > first)
            jg_buffer_printf(out, "-%lld", (long long)ranks[last]);
        first = last + 1;
    }
    jg_buffer_add_text(out, (int64_t)first < total ? " and more" : "");
}

static void tell_of_missing(struct jg_job *job)
{
    struct jg_buffer *caveats = &job->summary.caveats;
    jg_buffer_printf(caveats, "%lld of %lld ranks %s missing from these figures: ",
                     (long long)job->missing_count, (long long)job->lead->ranks,
                     job->missing_count == 1 ? "is" : "are");
    jg_describe_ranks(caveats, JG_ITEMS(&job->missing, int64_t),
                      JG_ITEM_COUNT(&job->missing, int64_t), job->missing_count);
    jg_buffer_add_string(caveats, ".");
}

void jg_job_compare_ranks(struct jg_job *job)
{
    for (enum jg_spread_figure figure = 0; figure < JG_SPREADS; figure++)
        job->spreads[figure] = spread_of(job, figure);
    find_stragglers(job);
    find_missing(job);
    if (job->missing_count > 0)
        tell_of_missing(job);
}
