#include "analysis/job/advise_memory.h"

#include "analysis/job/shared_memory.h"

#define LEAST_BYTES (32.0 * JG_MIB)
/* Mapped files fill whatever room there is. Beyond a limit under which the job did well, they get
 * this share of its other memory at most. */
#define MOST_MAPPED_SHARE 0.1
/* An earlier command that held less than this many times the need is within the figure's error. */
#define NOTABLY_MORE 1.1

/* The needs of ranks together. */
struct sum {
    double bytes, uncertain_bytes, spike_bytes;
    double cgroup_bytes, mapped_bytes, used_bytes;
    double beyond_own_limits_bytes; /* more for the ranks that met a limit of their own */
    bool has_missing, met_limit;
};

static const struct jg_rank *largest_of(struct jg_rank_set set)
{
    const struct jg_rank *largest = set.ranks[0];
    for (size_t i = 1; i < set.count; i++)
        largest =
            set.ranks[i]->need.bytes > jg_larger(largest->need.bytes, 0) ? set.ranks[i] : largest;
    return largest;
}

static double count_missing(struct jg_rank_set step)
{
    double known = 0;
    for (size_t i = 0; i < step.count; i++)
        known += !isnan(step.ranks[i]->need.bytes);
    return jg_larger(jg_real(step.ranks[0]->allocation.local_ranks) - known, 0);
}

static void add_need(struct sum *sum, const struct jg_need *need, double times)
{
    if (isnan(need->bytes))
        return;
    sum->bytes = jg_sum(sum->bytes, times * need->bytes);
    sum->uncertain_bytes += times * jg_larger(need->uncertain_bytes, 0);
    sum->spike_bytes += times * need->spike_bytes;
    sum->cgroup_bytes = jg_larger(sum->cgroup_bytes, need->cgroup_bytes);
    /* Ranks map the same libraries, and mostly the same data. */
    sum->mapped_bytes = jg_larger(sum->mapped_bytes, need->mapped_bytes);
    sum->used_bytes = jg_larger(sum->used_bytes, need->used_bytes);
}

static struct sum add_up(struct jg_rank_set set, bool has_own_limits)
{
    struct sum sum = {.bytes = NAN, .cgroup_bytes = NAN};
    for (size_t i = 0; i < set.count; i++) {
        const struct jg_rank *rank = set.ranks[i];
        double raised =
            jg_with_margin(jg_real(rank->allocation.memory_bytes), JG_AFTER_LIMIT_PERCENT);
        add_need(&sum, &rank->need, 1);
        sum.met_limit |= rank->need.met_memory_limit && !has_own_limits;
        if (rank->need.met_memory_limit && has_own_limits)
            sum.beyond_own_limits_bytes += jg_larger(raised - rank->need.bytes, 0);
    }
    sum.bytes -= jg_joint_memory_find(set.ranks, set.count).possible_duplicate_bytes;
    for (struct jg_rank_set left = set; left.count > 0;) {
        struct jg_rank_set step = jg_rank_set_take(&left, jg_ranks_by_step);
        add_need(&sum, &largest_of(step)->need, count_missing(step));
        sum.bytes -= count_missing(step) * largest_of(step)->duplicate_bytes;
        sum.has_missing |= count_missing(step) > 0;
    }
    return sum;
}

/* The least that any of the host's ranks found in the job's cgroup. The others found ranks too. */
static double bytes_beside(const struct jg_host *host)
{
    double bytes = NAN;
    for (size_t i = 0; i < host->ranks.count; i++)
        bytes = jg_smaller(bytes, host->ranks.ranks[i]->need.beside_bytes);
    return jg_larger(bytes, 0);
}

/* The kernel's mark may have been set by page cache that has gone since, so it raises no request.
 */
static double earlier_bytes(struct jg_rank_set set)
{
    double bytes = NAN;
    for (size_t i = 0; i < set.count; i++) {
        const struct jg_allocation *allocation = &set.ranks[i]->allocation;
        double within_limit =
            jg_real(allocation->job_memory_bytes) / jg_with_margin(1, JG_MEMORY_MARGIN_PERCENT);
        bytes = jg_larger(bytes, jg_at_most(jg_real(allocation->earlier_bytes), within_limit));
    }
    return bytes;
}

/* Slurm refuses an srun whose own --mem is more than the job's. */
static double srun_bytes(struct jg_rank_set set)
{
    double bytes = NAN;
    while (set.count > 0) {
        const struct jg_allocation *step =
            &jg_rank_set_take(&set, jg_ranks_by_step).ranks[0]->allocation;
        if (jg_known(step->step_id) && step->memory_unit == JG_PER_NODE &&
            step->memory_kind == JG_LIMIT_ENFORCED && step->memory_bytes < step->job_memory_bytes)
            bytes = jg_sum(bytes, jg_real(step->unit_memory_bytes));
    }
    return bytes;
}

static double with_margin(double bytes)
{
    return jg_with_margin(bytes, JG_MEMORY_MARGIN_PERCENT);
}

/* `needed` is an upper bound. */
static void add_margins(struct jg_advice *advice, const struct sum *sum,
                        const struct jg_limits *limits, double needed)
{
    double limit = limits->memory_bytes, likely = needed - sum->uncertain_bytes;
    bool is_enforced = limits->memory_kind == JG_LIMIT_ENFORCED;
    if (is_enforced) /* the kernel's limit is an upper bound too */
        needed = jg_larger(likely, jg_smaller(needed, limit));
    needed = jg_larger(needed + sum->beyond_own_limits_bytes, advice->earlier_bytes);

    double plain = with_margin(needed), bytes = with_margin(needed + sum->mapped_bytes);
    bool was_crowded = sum->used_bytes - likely > JG_CROWDED_SHARE * limit;
    if (sum->met_limit)
        plain = bytes =
            jg_larger(bytes, jg_with_margin(was_crowded ? needed : limit, JG_AFTER_LIMIT_PERCENT));
    else if (bytes > limit && is_enforced)
        bytes = jg_larger(
            limit, with_margin(needed + jg_smaller(sum->mapped_bytes, MOST_MAPPED_SHARE * needed)));
    double least = jg_larger(LEAST_BYTES, advice->srun_bytes);
    advice->memory_bytes = jg_round_up_bytes(jg_larger(bytes, least));
    advice->plain_memory_bytes = jg_round_up_bytes(jg_larger(plain, least));
}

void jg_advise_memory(struct jg_advice *advice, const struct jg_host *host, struct jg_rank_set set)
{
    struct jg_limits limits = jg_limits_of_ranks(set);
    struct sum sum = add_up(set, limits.memory_parts > 1);
    if (isnan(sum.bytes))
        return;
    /* The cgroup shows what else the script ran, but only as the peaks happened to fall. Next time
     * they may coincide. */
    double beside = sum.has_missing ? 0 : bytes_beside(host), earlier = earlier_bytes(set);
    double needed = jg_larger(sum.bytes + beside, sum.cgroup_bytes + sum.spike_bytes);
    advice->earlier_bytes = earlier > NOTABLY_MORE * needed ? earlier : NAN;
    advice->srun_bytes = srun_bytes(set);
    add_margins(advice, &sum, &limits, needed);
}

double jg_advise_memory_of_step(struct jg_rank_set step)
{
    struct jg_limits limits = jg_limits_of_ranks(step);
    struct sum sum = add_up(step, limits.memory_parts > 1);
    struct jg_advice advice = jg_advice_unknown();
    if (!isnan(sum.bytes))
        add_margins(&advice, &sum, &limits, sum.bytes);
    return advice.memory_bytes;
}
