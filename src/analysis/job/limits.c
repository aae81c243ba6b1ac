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
    /* A limit and the size of a machine have no sum that means anything. */
    all->memory_bytes += jg_limits_memory(all) == jg_limits_memory(host) ? host->memory_bytes : NAN;
    all->memory_kind = jg_max(all->memory_kind, host->memory_kind);
    all->cores += host->cores;
}

/* A scheduler's request belongs to a job, and workers of several jobs may share a host. */
static int by_cgroup_and_job(const struct jg_rank *a, const struct jg_rank *b)
{
    int order = jg_ranks_by_cgroup(a, b);
    return order ? order : strcmp(a->allocation.job_id, b->allocation.job_id);
}

/* Ranks are equal in this order if they share their limit on memory. */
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

/* One that is the machine's size stands for the whole, since a rank without a limit can fill that.
 */
static void add_memory_limit(struct jg_limits *sum, const struct jg_limits *part)
{
    if (sum->memory_parts == 0 || !jg_limits_memory(part)) {
        *sum = *part;
    } else if (jg_limits_memory(sum)) {
        sum->memory_bytes += part->memory_bytes;
        sum->memory_parts += part->memory_parts;
        sum->memory_source =
            part->memory_kind > sum->memory_kind ? part->memory_source : sum->memory_source;
        sum->memory_kind = jg_max(sum->memory_kind, part->memory_kind);
    }
}

/* Of ranks that ran in one cgroup at the same time, sorted by their limit. Their --memory-limits
 * are parts of the cgroup's limit, the request or the machine around them. */
static struct jg_limits memory_of_cgroup(struct jg_rank_set set)
{
    struct jg_limits shared = {0}, given = {0};
    const struct jg_allocation *last = NULL;
    while (set.count > 0) {
        last = &jg_rank_set_take(&set, by_memory_limit).ranks[0]->allocation;
        struct jg_limits own = jg_limits_of_allocation(last);
        add_memory_limit(own.memory_kind == JG_LIMIT_GIVEN ? &given : &shared, &own);
    }
    if (shared.memory_parts > 0 || !last)
        return shared;
    if (given.memory_parts > 1 && given.memory_bytes > jg_real(last->outer_memory_bytes))
        return (struct jg_limits){.memory_bytes = jg_real(last->outer_memory_bytes),
                                  .memory_kind = last->outer_memory_kind,
                                  .memory_source = last->outer_memory_source,
                                  .memory_parts = 1};
    return given;
}

/* Of workers that replace each other, it takes the limits of those that held the most. */
static void find_memory(struct jg_limits *limits, struct jg_rank_set host)
{
    JG_AUTO_BUFFER storage = {0};
    struct jg_concurrent_sets sets = {.host = jg_rank_set_sorted(&storage, host, by_memory_limit)};
    for (double most = -1; jg_concurrent_sets_next(&sets);) {
        double held = 0;
        for (size_t i = 0; i < sets.current.count; i++)
            held = jg_sum(held, sets.current.ranks[i]->totals.tree.peak_bytes);
        struct jg_limits sum = {0};
        while (held > most && sets.current.count > 0) {
            struct jg_limits part =
                memory_of_cgroup(jg_rank_set_take(&sets.current, jg_ranks_by_cgroup));
            add_memory_limit(&sum, &part);
        }
        if (sum.memory_parts == 0)
            continue;
        most = held;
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
    struct jg_concurrent_sets sets = {.host = jg_rank_set_sorted(&storage, host, by_core_limit)};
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
    double allowed = jg_larger(count_allowed_cpus(host), largest);
    if (limits->cores > allowed && !isnan(count_allowed_cpus(host))) {
        limits->cores = allowed;
        limits->core_parts = 1;
    }
}

bool jg_limit_is_fuller(const struct jg_limit_use *use, const struct jg_limit_use *other)
{
    if (!use->rank || !other->rank)
        return use->rank;
    bool is_running = use->rank->outcome.kind == JG_OUTCOME_RUNNING;
    if (is_running != (other->rank->outcome.kind == JG_OUTCOME_RUNNING))
        return is_running;
    return use->used / use->limit > jg_larger(other->used / other->limit, -1);
}

struct jg_limit_use jg_fullest_memory_limit(struct jg_rank_set host)
{
    JG_AUTO_BUFFER storage = {0};
    struct jg_limit_use fullest = {0};
    for (struct jg_rank_set left = jg_rank_set_sorted(&storage, host, by_memory_limit);
         left.count > 0;) {
        struct jg_rank_set sharers = jg_rank_set_take(&left, by_memory_limit);
        struct jg_limits own = jg_limits_of_allocation(&sharers.ranks[0]->allocation);
        if (sharers.count == host.count || !jg_limits_memory(&own))
            continue;
        struct jg_limit_use use = {sharers.ranks[0], sharers.count,
                                   jg_merge_host(sharers).tree.peak_bytes, own.memory_bytes};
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
        struct jg_limit_use use = {rank, 1, jg_larger(rank->totals.run_seconds, own.seconds - left),
                                   own.seconds};
        fullest = own.seconds > 0 && jg_limit_is_fuller(&use, &fullest) ? use : fullest;
    }
    return fullest;
}

/* Each of Slurm's steps sees only its own part of what the job was given. */
static void widen_to_job(struct jg_limits *limits, struct jg_rank_set host)
{
    const struct jg_allocation *first = &host.ranks[0]->allocation;
    bool has_steps = false;
    for (size_t i = 1; i < host.count; i++) {
        if (strcmp(host.ranks[i]->allocation.job_id, first->job_id) != 0)
            return;
        has_steps |= host.ranks[i]->allocation.step_id != first->step_id;
    }
    if (has_steps && limits->memory_kind == JG_LIMIT_ENFORCED &&
        jg_known(first->job_memory_bytes)) {
        limits->memory_bytes = jg_real(first->job_memory_bytes);
        limits->memory_parts = 1;
    }
    if (has_steps && jg_known(first->node_cpus)) {
        limits->cores = jg_real(first->node_cpus);
        limits->core_parts = 1;
    }
}

struct jg_limits jg_limits_of_ranks(struct jg_rank_set host)
{
    const struct jg_rank *timed = jg_fullest_time_limit(host).rank;
    struct jg_limits limits = jg_limits_of_allocation(&(timed ? timed : host.ranks[0])->allocation);
    if (host.count > 1) {
        find_memory(&limits, host);
        find_cores(&limits, host);
        widen_to_job(&limits, host);
    }
    return limits;
}
