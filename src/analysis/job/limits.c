#include "analysis/job/limits.h"

#include "analysis/job/merge.h"
#include "base/clock.h"
#include "base/text.h"

struct jg_limits jg_limits_of_allocation(const struct jg_allocation *allocation)
{
    return (struct jg_limits){
        .memory_bytes = jg_real(allocation->memory_bytes),
        .swap_bytes = jg_real(allocation->swap_bytes),
        .cores = jg_real(allocation->centicores) / 100,
        .seconds = jg_seconds(allocation->time_us),
        .ends_at = jg_seconds(allocation->ends_unix_us),
        .memory_kind = allocation->memory_kind,
        .memory_source = allocation->memory_source,
        .cores_source = allocation->cpus_source,
        .time_source = allocation->time_source,
        .memory_parts = 1,
        .core_parts = 1,
    };
}

void jg_limits_add_host(struct jg_limits *all, const struct jg_limits *host)
{
    all->memory_bytes += host->memory_bytes;
    all->memory_kind = jg_max(all->memory_kind, host->memory_kind);
    all->cores += host->cores;
}

/* A scheduler's request belongs to a job, and workers of several jobs may share a host. */
static int by_cgroup_and_job(const struct jg_rank *a, const struct jg_rank *b)
{
    int order = jg_ranks_by_cgroup(a, b);
    return order ? order : strcmp(a->allocation.job_id, b->allocation.job_id);
}

/* Ranks are equal in this order if they share their limit on memory. Those with a
 * --memory-limit come after a limit of their cgroup. */
static int by_memory_limit(const struct jg_rank *a, const struct jg_rank *b)
{
    const struct jg_allocation *left = &a->allocation, *right = &b->allocation;
    int order = jg_ranks_by_cgroup(a, b);
    order = order ? order : JG_COMPARE(left->memory_kind, right->memory_kind);
    if (order == 0 && left->memory_kind == JG_LIMIT_REQUESTED)
        order = by_cgroup_and_job(a, b);
    order = order ? order : JG_COMPARE(left->memory_bytes, right->memory_bytes);
    return order || left->memory_kind != JG_LIMIT_GIVEN ? order : JG_COMPARE(a, b);
}

static bool is_pinned(const struct jg_allocation *allocation)
{
    return strcmp(allocation->cpus_source, "CPU affinity") == 0;
}

/* Slurm's SLURM_CPUS_PER_TASK is for one rank, unless a task starts several. */
static bool has_own_cores(const struct jg_allocation *allocation)
{
    return is_pinned(allocation) || (jg_text_ends(allocation->cpus_source, "_PER_TASK") &&
                                     allocation->local_ranks <= jg_or(allocation->local_tasks, 1));
}

/* Ranks are equal in this order if they share their cores. */
static int by_core_limit(const struct jg_rank *a, const struct jg_rank *b)
{
    const struct jg_allocation *left = &a->allocation, *right = &b->allocation;
    int order = by_cgroup_and_job(a, b);
    order = order ? order : strcmp(left->cpus_source, right->cpus_source);
    order = order ? order : JG_COMPARE(left->centicores, right->centicores);
    order = order ? order : has_own_cores(left) - has_own_cores(right);
    return order || !has_own_cores(left) ? order : JG_COMPARE(a, b);
}

/* A copy, since a set's order belongs to its owner. */
static struct jg_rank_set sorted(struct jg_buffer *storage, struct jg_rank_set set,
                                 jg_rank_order *order)
{
    jg_buffer_add(storage, set.ranks, set.count * sizeof(struct jg_rank *));
    jg_rank_set_sort(jg_rank_set_of(storage), order);
    return jg_rank_set_of(storage);
}

/* Of ranks that ran at the same time, sorted by their limit. */
static struct jg_limits add_memory(struct jg_rank_set set)
{
    struct jg_limits sum = {.memory_bytes = 0};
    const struct jg_rank *shared = NULL;
    while (set.count > 0) {
        const struct jg_rank *rank = jg_rank_set_take(&set, by_memory_limit).ranks[0];
        struct jg_limits own = jg_limits_of_allocation(&rank->allocation);
        /* One rank without a limit can fill the machine. */
        if (!jg_limits_memory(&own))
            return own;
        /* A --memory-limit inside a cgroup or a request is a part of that. */
        if (own.memory_kind == JG_LIMIT_GIVEN && shared && jg_ranks_by_cgroup(shared, rank) == 0)
            continue;
        shared = own.memory_kind == JG_LIMIT_GIVEN ? shared : rank;
        if (own.memory_kind >= sum.memory_kind) {
            sum.memory_kind = own.memory_kind;
            sum.memory_source = own.memory_source;
        }
        sum.memory_bytes += own.memory_bytes;
        sum.memory_parts++;
    }
    return sum;
}

static void find_memory(struct jg_limits *limits, struct jg_rank_set host)
{
    JG_AUTO_BUFFER storage = {0};
    struct jg_concurrent_sets sets = {.host = sorted(&storage, host, by_memory_limit)};
    limits->memory_bytes = NAN;
    while (jg_concurrent_sets_next(&sets)) {
        struct jg_limits sum = add_memory(sets.current);
        if (sum.memory_bytes <= limits->memory_bytes || isnan(sum.memory_bytes))
            continue;
        limits->memory_bytes = sum.memory_bytes;
        limits->memory_kind = sum.memory_kind;
        limits->memory_source = sum.memory_source;
        limits->memory_parts = sum.memory_parts;
    }
}

/* The CPUs that any of the ranks may run on. Without all their masks, that is all of the host's. */
static double count_allowed_cpus(struct jg_rank_set host)
{
    static const char hexadecimal[] = "0123456789abcdef";
    unsigned digits[sizeof host.ranks[0]->allocation.cpu_mask] = {0};
    double count = 0;
    for (size_t i = 0; i < host.count; i++) {
        const char *mask = host.ranks[i]->allocation.cpu_mask;
        size_t length = strspn(mask, hexadecimal);
        if (length == 0)
            return jg_real(host.ranks[0]->host_cpus);
        for (size_t place = 0; place < length; place++) {
            unsigned digit =
                (unsigned)(strchr(hexadecimal, mask[length - 1 - place]) - hexadecimal);
            count += __builtin_popcount(digit & ~digits[place]);
            digits[place] |= digit;
        }
    }
    return count;
}

static void find_cores(struct jg_limits *limits, struct jg_rank_set host)
{
    JG_AUTO_BUFFER storage = {0};
    struct jg_concurrent_sets sets = {.host = sorted(&storage, host, by_core_limit)};
    double largest = NAN;
    while (jg_concurrent_sets_next(&sets)) {
        double sum = NAN;
        size_t parts = 0;
        for (; sets.current.count > 0; parts++) {
            const struct jg_rank *rank = jg_rank_set_take(&sets.current, by_core_limit).ranks[0];
            sum = jg_sum(sum, jg_real(rank->allocation.centicores) / 100);
            largest = jg_larger(largest, jg_real(rank->allocation.centicores) / 100);
        }
        if (!(sum <= limits->cores) && !isnan(sum)) {
            limits->cores = sum;
            limits->core_parts = parts;
        }
    }
    /* Ranks may be pinned to the same CPUs. */
    limits->cores = jg_larger(jg_at_most(limits->cores, count_allowed_cpus(host)), largest);
    if (limits->cores == largest)
        limits->core_parts = 1;
}

bool jg_limit_is_fuller(const struct jg_limit_use *use, const struct jg_limit_use *other)
{
    return use->rank && (!other->rank || use->used / use->limit > other->used / other->limit ||
                         isnan(other->used / other->limit));
}

struct jg_limit_use jg_fullest_memory_limit(struct jg_rank_set host)
{
    JG_AUTO_BUFFER storage = {0};
    struct jg_limit_use fullest = {0};
    for (struct jg_rank_set left = sorted(&storage, host, by_memory_limit); left.count > 0;) {
        struct jg_rank_set sharers = jg_rank_set_take(&left, by_memory_limit);
        struct jg_limits own = jg_limits_of_allocation(&sharers.ranks[0]->allocation);
        if (sharers.count == host.count || !jg_limits_memory(&own))
            continue;
        struct jg_limit_use use = {sharers.ranks[0], sharers.count,
                                   jg_merge_host(sharers, NULL).tree.peak_bytes, own.memory_bytes};
        fullest = jg_limit_is_fuller(&use, &fullest) ? use : fullest;
    }
    return fullest;
}

struct jg_limit_use jg_fullest_time_limit(struct jg_rank_set host)
{
    struct jg_limit_use fullest = {0};
    for (size_t i = 0; i < host.count; i++) {
        const struct jg_rank *rank = host.ranks[i];
        struct jg_limits own = jg_limits_of_allocation(&rank->allocation);
        double wall = rank->totals.wall_seconds, left = own.ends_at - rank->started_at - wall;
        struct jg_limit_use use = {rank, 1, jg_larger(wall, own.seconds - left), own.seconds};
        fullest = own.seconds > 0 && jg_limit_is_fuller(&use, &fullest) ? use : fullest;
    }
    return fullest;
}

struct jg_limits jg_limits_of_ranks(struct jg_rank_set host)
{
    const struct jg_rank *timed = jg_fullest_time_limit(host).rank;
    struct jg_limits limits = jg_limits_of_allocation(&(timed ? timed : host.ranks[0])->allocation);
    if (host.count > 1) {
        find_memory(&limits, host);
        find_cores(&limits, host);
    }
    return limits;
}
