#include "analysis/advice/advice.h"

#include <stdlib.h>

#include "analysis/digest/digest.h"
#include "analysis/summary/peak.h"
#include "base/clock.h"

/* Room for what the tree's figure leaves out: page tables, the kernel's own, and jobgauge. */
#define OVERHEAD_BYTES (4.0 * JG_MIB)
#define LEAST_BYTES (32.0 * JG_MIB)
/* A cgroup that held more than this before the job began has other tenants. */
#define EMPTY_CGROUP_BYTES (16.0 * JG_MIB)
/* A job whose neighbours took more than this share of a limit did not exhaust the limit itself. */
#define CROWDED_SHARE 0.5
/* Mapped files fill whatever room there is. Beyond a limit under which the job did well, they get
 * this share of its other memory at most. */
#define MOST_MAPPED_SHARE 0.1
/* A core that is needed for less than this share of its time is not worth asking for. */
#define SPARE_CORE_SHARE 0.15
/* Added to a quota that throttled the job, so that rounding up gives the next whole core. */
#define CENTICORE 0.01

enum {
    /* Cores are enough for this much of the run, so that a brief burst buys none. */
    CORES_PERCENTILE = 80,
    /* Memory is rounded up by one step of 32 to 64, which is 3% at most. */
    MOST_MEMORY_STEPS = 64,
    /* Time is rounded up to whole minutes, and above two hours to ten minutes. */
    SHORT_STEP_SECONDS = 60,
    LONG_STEP_SECONDS = 600,
    LONG_JOB_SECONDS = 7200,
};

static double round_up(double value, double step)
{
    if (!(value / step >= 0 && value / step < 0x1p52))
        return NAN;
    double down = (double)(int64_t)(value / step) * step;
    return down < value ? down + step : down;
}

/* To a round figure: 1,100 MiB gives 1,120 MiB. */
static double round_up_bytes(double bytes)
{
    double step = JG_MIB;
    while (step * MOST_MEMORY_STEPS <= bytes && step < JG_GIB)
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

/* The peak of a cgroup that holds only this job: a scheduler's, or one that limits a node's ranks.
 * NAN for any other, which may hold neighbours. */
static double cgroup_bytes(const struct jg_digest *digest)
{
    const struct jg_track *cgroup = jg_digest_track(digest, JG_MEMORY, JG_CGROUP);
    if (digest->allocation.owns_cgroup == 1)
        return cgroup->high + highest(digest, JG_SWAP, JG_CGROUP);
    if (!jg_allocation_is_shared_by_ranks(&digest->allocation) ||
        digest->allocation.memory_kind != JG_LIMIT_ENFORCED)
        return NAN;
    return cgroup->high - (cgroup->first > EMPTY_CGROUP_BYTES ? cgroup->first : 0);
}

static struct jg_memory_need find_need(const struct jg_digest *digest,
                                       const struct jg_outcome *outcome, double ranks)
{
    double possible = jg_possible_peak_bytes(digest);
    double spike = jg_larger(possible - jg_digest_track(digest, JG_MEMORY, JG_TREE)->high, 0);
    /* A spike that fell between samples came on top of all that they saw. */
    double tree = jg_uncounted_shm_bytes(digest) > 0 && !isnan(possible)
                      ? jg_larger(possible, jg_most_held_bytes(digest) + spike)
                      : possible;
    return (struct jg_memory_need){
        .bytes = tree + highest(digest, JG_SWAP, JG_TREE) + OVERHEAD_BYTES,
        .uncertain_bytes = possible - jg_peak_bytes(digest),
        .spike_bytes = spike,
        .cgroup_bytes = cgroup_bytes(digest),
        .mapped_bytes = highest(digest, JG_MEMORY_MAPPED_FILES, JG_TREE),
        .ranks = ranks,
        .limit_bytes = jg_real(digest->allocation.memory_bytes),
        .used_bytes = highest(digest, JG_MEMORY, JG_ALLOCATION),
        .is_enforced = digest->allocation.memory_kind == JG_LIMIT_ENFORCED,
        .met_limit =
            outcome->kind == JG_OUTCOME_OOM_KILL || jg_digest_has_alert(digest, "thrashing"),
    };
}

/* Each rank is taken to need `less_bytes` less. A cgroup counts the ranks' shared memory once. */
static double needed_on_node(const struct jg_memory_need *need, double saved_bytes,
                             double less_bytes)
{
    double alone = need->bytes - less_bytes;
    return jg_larger(alone,
                     isnan(need->cgroup_bytes)
                         ? alone * need->ranks - saved_bytes
                         : need->cgroup_bytes + (need->spike_bytes - less_bytes) * need->ranks);
}

double jg_advice_for_memory(const struct jg_memory_need *need, double saved_bytes)
{
    if (isnan(need->bytes))
        return NAN;
    double limit = need->limit_bytes, mapped = need->mapped_bytes;
    double likely = needed_on_node(need, saved_bytes, need->uncertain_bytes);
    double needed = needed_on_node(need, saved_bytes, 0);
    /* The kernel's limit is an upper bound too. */
    if (need->is_enforced)
        needed = jg_larger(likely, jg_smaller(needed, limit));

    double bytes = with_margin(needed + mapped, JG_MEMORY_MARGIN_PERCENT);

    bool was_crowded = need->used_bytes - likely > CROWDED_SHARE * limit;
    if (need->met_limit)
        bytes = jg_larger(bytes, with_margin(was_crowded ? needed : limit, JG_AFTER_LIMIT_PERCENT));
    else if (bytes > limit && need->is_enforced)
        bytes =
            jg_larger(limit, with_margin(needed + jg_smaller(mapped, MOST_MAPPED_SHARE * needed),
                                         JG_MEMORY_MARGIN_PERCENT));
    return round_up_bytes(jg_larger(bytes, LEAST_BYTES));
}

double jg_advice_without_duplicates(double advice_bytes, double duplicate_bytes)
{
    return round_up(advice_bytes - with_margin(duplicate_bytes, JG_MEMORY_MARGIN_PERCENT), JG_MIB);
}

static double advise_cpus(const struct jg_digest *digest, double tasks)
{
    const struct jg_track *cores = jg_digest_track(digest, JG_CPU_CORES, JG_TREE);
    double means[JG_TRACK_BUCKETS];
    size_t count = jg_track_means(cores, means);
    qsort(means, count, sizeof means[0], jg_compare_doubles);
    double wall = jg_seconds(jg_digest_wall_us(digest));
    double mean = wall > 0 ? jg_digest_track(digest, JG_CPU_TIME, JG_TREE)->high / wall : NAN;
    double busy = jg_larger(count ? means[count * CORES_PERCENTILE / 100] : NAN, mean);
    if (isnan(busy))
        return NAN;
    double cpus = round_up(jg_larger(busy - SPARE_CORE_SHARE, 1), 1) * tasks;
    double own_seconds = jg_digest_track(digest, JG_CPU_TIME, JG_TREE)->high * tasks;
    bool was_crowded =
        own_seconds < (1 - CROWDED_SHARE) * jg_digest_track(digest, JG_CPU_TIME, JG_CGROUP)->high;
    if (jg_digest_has_alert(digest, "cpu-throttled") && !was_crowded)
        cpus =
            jg_larger(cpus, round_up(jg_real(digest->allocation.centicores) / 100 + CENTICORE, 1));
    return cpus;
}

static double round_up_time(double seconds)
{
    return round_up(seconds, seconds > LONG_JOB_SECONDS ? LONG_STEP_SECONDS : SHORT_STEP_SECONDS);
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
    JG_EACH_ITEM (alert, &digest->alerts, const struct jg_alert)
        advice.is_lower_bound |= jg_known(alert->signal);
    advice.need = find_need(digest, outcome, ranks);
    /* One recording cannot tell whether the node's other ranks share its memory, so assume not. */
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
