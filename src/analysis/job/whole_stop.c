#include "analysis/job/whole_stop.h"

/* A scheduler's signals reach all ranks within this time, and hosts' clocks differ by less. */
#define TOGETHER_SECONDS 2.0

static double failed_at(const struct jg_rank *rank)
{
    return rank->started_at + rank->failed_after;
}

static bool was_stopped_from_outside(const struct jg_rank *rank)
{
    return jg_known(rank->outcome.stopped_us) && !rank->outcome.was_stopped_by_alert;
}

static bool knows_why(const struct jg_rank *rank)
{
    return rank->outcome.kind == JG_OUTCOME_TIME_LIMIT ||
           rank->outcome.stop_reason != JG_STOP_UNEXPLAINED;
}

/* A job is `interrupted` only if no rank that was told to stop did worse. */
static int weight_of(const struct jg_rank *rank)
{
    if (rank->outcome.kind == JG_OUTCOME_TIME_LIMIT)
        return 4 + rank->outcome.certain;
    if (knows_why(rank))
        return 3;
    return was_stopped_from_outside(rank) ? 1 + (rank->outcome.kind != JG_OUTCOME_INTERRUPTED) : 0;
}

/* If others went on without it, only that rank was meant. */
static bool was_outlived(const struct jg_rank *ranks, size_t count, const struct jg_rank *first)
{
    for (size_t i = 0; i < count; i++) {
        const struct jg_rank *rank = &ranks[i];
        if (rank != first &&
            rank->started_at + rank->totals.wall_seconds > failed_at(first) + TOGETHER_SECONDS)
            return true;
    }
    return false;
}

/* As when SIGKILL hits every process at once. */
static bool have_all_vanished(const struct jg_rank *ranks, size_t count,
                              const struct jg_rank *first)
{
    for (size_t i = 0; i < count; i++) {
        const struct jg_rank *rank = &ranks[i];
        if (rank->outcome.kind != JG_OUTCOME_UNKNOWN ||
            !(rank->failed_after > rank->totals.wall_seconds) ||
            rank->started_at + rank->totals.wall_seconds > failed_at(first) + TOGETHER_SECONDS)
            return false;
    }
    return true;
}

const struct jg_rank *jg_find_whole_stop(const struct jg_rank *ranks, size_t count,
                                         const struct jg_rank *first)
{
    const struct jg_rank *best = first;
    size_t stopped = 0;
    for (size_t i = count; i-- > 0;) {
        const struct jg_rank *rank = &ranks[i];
        /* One host's clock orders its ranks. A rank that is told later was told because of the
         * first. */
        bool is_later = failed_at(rank) > failed_at(first) + TOGETHER_SECONDS &&
                        (strcmp(rank->host, first->host) == 0 || weight_of(first) == 0);
        if (weight_of(rank) == 0 || is_later)
            continue;
        stopped++;
        best = weight_of(rank) >= weight_of(best) ? rank : best;
    }
    bool has_own_cause = first->outcome.kind == JG_OUTCOME_OOM_KILL ||
                         first->outcome.kind == JG_OUTCOME_GPU_OOM ||
                         first->outcome.kind == JG_OUTCOME_MEMORY_ERROR;
    if (knows_why(best) && !has_own_cause)
        return best;
    if (was_stopped_from_outside(first) &&
        (stopped > 1 || first->outcome.kind == JG_OUTCOME_INTERRUPTED ||
         !was_outlived(ranks, count, first)))
        return best;
    return have_all_vanished(ranks, count, first) ? ranks : NULL;
}
