#include "analysis/advice/advice.h"

#include <stdlib.h>

#include "analysis/digest/digest.h"
#include "analysis/summary/peak.h"
#include "base/clock.h"

/* Room for what the tree's figure leaves out: page tables, the kernel's own, and jobgauge. */
#define OVERHEAD_BYTES (4.0 * JG_MIB)
#define LEAST_BYTES (32.0 * JG_MIB)
/* A group that held more than this before the job began has other tenants. */
#define EMPTY_GROUP_BYTES (16.0 * JG_MIB)
/* A core that is needed for less than this share of its time is not worth asking for. */
#define SPARE_CORE_SHARE 0.15

static double round_up(double value, double step)
{
    if (!(value / step >= 0 && value / step < 0x1p52))
        return NAN;
    double down = (double)(int64_t)(value / step) * step;
    return down < value ? down + step : down;
}

/* To a figure that looks chosen, by 3% at most. */
static double round_up_bytes(double bytes)
{
    double step = JG_MIB;
    while (step * 64 <= bytes && step < JG_GIB)
        step *= 2;
    return round_up(bytes, step);
}

static double with_margin(double value, int percent)
{
    return value * (100 + percent) / 100;
}

static double highest(const struct jg_digest *digest, enum jg_metric metric, enum jg_scope scope)
{
    return jg_larger(jg_digest_track(digest, metric, scope)->high, 0);
}

/* A scheduler's group holds the job that the advice is for, and a rank's group the other ranks. Any
 * other may hold neighbours. */
static double group_bytes(const struct jg_digest *digest)
{
    const struct jg_track *group = jg_digest_track(digest, JG_MEMORY, JG_CGROUP);
    if (digest->allocation.owns_cgroup == 1)
        return group->high + highest(digest, JG_SWAP, JG_CGROUP);
    if (!jg_allocation_is_shared_by_ranks(&digest->allocation) ||
        digest->allocation.memory_kind != JG_LIMIT_ENFORCED)
        return NAN;
    return group->high - (group->first > EMPTY_GROUP_BYTES ? group->first : 0);
}

static struct jg_memory_need find_need(const struct jg_digest *digest,
                                       const struct jg_outcome *outcome, double ranks)
{
    double possible = jg_possible_peak_bytes(digest);
    double spike = jg_larger(possible - jg_digest_track(digest, JG_MEMORY, JG_TREE)->high, 0);
    /* A spike that fell between samples came on top of all that they saw. */
    double tree = jg_bytes_beside_peak(digest) > 0 && !isnan(possible)
                      ? jg_larger(possible, jg_most_held_bytes(digest) + spike)
                      : possible;
    return (struct jg_memory_need){
        .bytes = tree + highest(digest, JG_SWAP, JG_TREE) + OVERHEAD_BYTES,
        .doubt_bytes = possible - jg_peak_bytes(digest),
        .spike_bytes = spike,
        .group_bytes = group_bytes(digest),
        .mapped_bytes = highest(digest, JG_MEMORY_MAPPED_FILES, JG_TREE),
        .ranks = ranks,
        .limit_bytes = jg_real(digest->allocation.memory_bytes),
        .used_bytes = highest(digest, JG_MEMORY, JG_ALLOCATION),
        .is_enforced = digest->allocation.memory_kind == JG_LIMIT_ENFORCED,
        .met_limit =
            outcome->kind == JG_OUTCOME_OOM_KILL || jg_digest_has_alert(digest, "thrashing"),
    };
}

/* With each rank taken to need `less_bytes` less. A group counts what its ranks share once. */
static double needed_on_node(const struct jg_memory_need *need, double saved_bytes,
                             double less_bytes)
{
    double alone = need->bytes - less_bytes;
    return jg_larger(alone,
                     isnan(need->group_bytes)
                         ? alone * need->ranks - saved_bytes
                         : need->group_bytes + (need->spike_bytes - less_bytes) * need->ranks);
}

double jg_advice_for_memory(const struct jg_memory_need *need, double saved_bytes)
{
    if (isnan(need->bytes))
        return NAN;
    double limit = need->limit_bytes, mapped = need->mapped_bytes;
    double likely = needed_on_node(need, saved_bytes, need->doubt_bytes);
    double needed = needed_on_node(need, saved_bytes, 0);
    /* The kernel's limit is an upper bound too. */
    if (need->is_enforced)
        needed = jg_larger(likely, jg_smaller(needed, limit));

    double bytes = with_margin(needed + mapped, JG_MEMORY_MARGIN_PERCENT);
    /* A limit that others took most of says nothing of what the job needs. */
    bool was_crowded = need->used_bytes - likely > limit / 2;
    if (need->met_limit)
        bytes = jg_larger(bytes, with_margin(was_crowded ? needed : limit, JG_AFTER_LIMIT_PERCENT));
    /* Mapped files fill whatever room there is, and the job did well enough with this much. */
    else if (bytes > limit && need->is_enforced)
        bytes = jg_larger(
            limit, with_margin(needed + jg_smaller(mapped, needed / 10), JG_MEMORY_MARGIN_PERCENT));
    return round_up_bytes(jg_larger(bytes, LEAST_BYTES));
}

double jg_advice_less(double advice_bytes, double twice_bytes)
{
    return round_up(advice_bytes - with_margin(twice_bytes, JG_MEMORY_MARGIN_PERCENT), JG_MIB);
}

/* Enough for all but the busiest fifth of the run, so that a brief burst buys no cores. */
static double advise_cpus(const struct jg_digest *digest, double tasks)
{
    const struct jg_track *cores = jg_digest_track(digest, JG_CPU_CORES, JG_TREE);
    double means[JG_TRACK_BUCKETS];
    size_t count = jg_track_means(cores, means);
    qsort(means, count, sizeof means[0], jg_compare_doubles);
    double wall = jg_seconds(jg_digest_wall_us(digest));
    double mean = wall > 0 ? jg_digest_track(digest, JG_CPU_TIME, JG_TREE)->high / wall : NAN;
    double busy = jg_larger(count ? means[count * 4 / 5] : NAN, mean);
    if (isnan(busy))
        return NAN;
    double cpus = round_up(jg_larger(busy - SPARE_CORE_SHARE, 1), 1) * tasks;
    double own_seconds = jg_digest_track(digest, JG_CPU_TIME, JG_TREE)->high * tasks;
    bool was_crowded = 2 * own_seconds < jg_digest_track(digest, JG_CPU_TIME, JG_CGROUP)->high;
    if (jg_digest_has_alert(digest, "cpu-throttled") && !was_crowded)
        cpus = jg_larger(cpus, round_up(jg_real(digest->allocation.centicores) / 100 + 0.01, 1));
    return cpus;
}

static double round_up_time(double seconds)
{
    return round_up(seconds, seconds > 7200 ? 600 : 60);
}

double jg_advice_for_time(double wall_seconds)
{
    return round_up_time(with_margin(wall_seconds, JG_TIME_MARGIN_PERCENT));
}

struct jg_advice jg_advice_find(const struct jg_digest *digest, const struct jg_outcome *outcome)
{
    struct jg_advice advice = {.memory_bytes = NAN,
                               .need.bytes = NAN,
                               .cpus = NAN,
                               .seconds = NAN,
                               .tasks = jg_larger(jg_real(digest->allocation.local_tasks), 1)};
    double ranks = jg_larger(jg_real(digest->allocation.local_ranks), 1);
    if (jg_known(digest->end.exec_errno) || jg_digest_is_of_client(digest))
        return advice;
    advice.is_lower_bound = outcome->kind != JG_OUTCOME_SUCCESS || outcome->filled_shm ||
                            strcmp(digest->start.mode, "attach") == 0;
    for (size_t i = 0; i < JG_ITEM_COUNT(&digest->alerts, struct jg_alert); i++)
        advice.is_lower_bound |= jg_known(JG_ITEMS(&digest->alerts, struct jg_alert)[i].signal);
    advice.need = find_need(digest, outcome, ranks);
    /* One recording cannot tell whether the other ranks map its shared objects or have their own.
     */
    advice.memory_bytes = jg_advice_for_memory(&advice.need, 0);
    advice.cpus = round_up(advise_cpus(digest, ranks), advice.tasks);

    double wall = jg_seconds(jg_digest_wall_us(digest));
    double limit = jg_seconds(digest->allocation.time_us);
    double seconds = with_margin(wall, JG_TIME_MARGIN_PERCENT);
    if (outcome->kind == JG_OUTCOME_TIME_LIMIT)
        seconds = with_margin(jg_larger(wall, limit), JG_AFTER_LIMIT_PERCENT);
    else if (advice.is_lower_bound) /* a job that died early says nothing of its length */
        seconds = jg_larger(seconds, limit);
    advice.seconds = round_up_time(seconds);
    return advice;
}
