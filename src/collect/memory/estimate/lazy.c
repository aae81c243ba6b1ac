#include "collect/memory/estimate/lazy.h"

/* Of time in which the process ran. */
#define STALE_US (300 * JG_MILLISECOND)

enum {
    FEW_FAULTS = 8,
};

void jg_lazy_inherit(struct jg_process *fork, struct jg_process *origin)
{
    fork->lazy = origin->lazy;
    fork->may_have_freed = origin->may_have_freed;
    origin->private_lazy = 0;
}

void jg_lazy_step(struct jg_process *process, const struct jg_process_reading *before,
                  const struct jg_step *step, int64_t gap_us)
{
    const struct jg_process_reading *now = &process->now;
    process->may_have_freed |= before->anonymous > 0 && now->cpu_us > 0;
    bool only_grows_or_computes =
        step->unexplained < JG_KIB && (now->faults > 0 || now->system_us == 0);
    process->is_calm =
        now->sleeps <= 2 && (!now->is_running || (now->threads == 1 && only_grows_or_computes));
    process->seems_to_have_freed =
        !now->is_running && now->faults < FEW_FAULTS && step->growth == 0;
    process->unchecked_us +=
        process->may_have_freed && !process->climb.is_climbing ? jg_min(now->cpu_us, gap_us) : 0;
    /* What it has let go of was probably those. Not so where that would make its relatives' pages
     * count again. */
    int64_t gone = process->family ? 0 : jg_max(-step->growth, 0);
    process->lazy = jg_clamp(process->lazy - gone, 0, now->anonymous);
}

void jg_lazy_take_rollups(struct jg_buffer *processes, const struct jg_buffer *rollups)
{
    JG_EACH_ITEM (rollup, rollups, const struct jg_rollup_reading) {
        struct jg_process *process = jg_process_find(processes, rollup->id);
        if (!process)
            continue;
        process->lazy = jg_min(rollup->lazy, process->now.anonymous);
        process->private_lazy = rollup->private_lazy;
        process->unchecked_us = 0;
        process->may_have_freed = false;
    }
}

static int64_t private_part(const struct jg_process *process)
{
    int64_t kib = jg_min(process->private_lazy, process->now.anonymous - process->common);
    return jg_clamp(kib, jg_max(process->lazy - process->common, 0), process->lazy);
}

static int64_t common_part(const struct jg_process *process)
{
    return process->lazy - private_part(process);
}

static int64_t needed_in_common(const struct jg_process *process)
{
    return jg_min(process->common, process->now.anonymous) - common_part(process);
}

/* Of its relatives' lazy pages, those that the ones before it have already counted as free. */
static int64_t freed_before(const struct jg_buffer *processes, const struct jg_process *process)
{
    int64_t kib = 0;
    JG_EACH_ITEM (other, processes, const struct jg_process) {
        if (other == process)
            break;
        if (other->family == process->family)
            kib += jg_max(other->freed - private_part(other), 0);
    }
    return kib;
}

/* A common page is free only if all its holders have given it back. Relatives that need no more
 * common pages than this one does probably need the same ones. Returns what is surely free as
 * `likely`, and what probably is as `most`. */
static struct jg_guess freed_in_common(const struct jg_buffer *processes,
                                       const struct jg_process *process)
{
    int64_t lent = jg_clamp(process->common - process->inherited, 0, common_part(process));
    int64_t counted = lent > 0 ? freed_before(processes, process) : 0;
    lent = jg_min(lent, common_part(process) - jg_min(counted, process->inherited));
    struct jg_guess freed = {lent, lent};
    JG_EACH_ITEM (other, processes, const struct jg_process) {
        if (freed.most <= 0)
            return (struct jg_guess){0};
        if (other->family != process->family || other == process)
            continue;
        int64_t given_back = jg_max(common_part(other) - counted, 0);
        int64_t unneeded = lent - needed_in_common(other);
        freed.likely = jg_min(freed.likely, jg_max(given_back, unneeded));
        freed.most = jg_min(freed.most, jg_max(given_back, unneeded + needed_in_common(process)));
    }
    return freed;
}

struct jg_lazy_totals jg_lazy_add_up(struct jg_buffer *processes, int64_t now_us)
{
    struct jg_lazy_totals totals = {0};
    JG_EACH_ITEM (process, processes, struct jg_process) {
        struct jg_guess common =
            process->lazy > 0 ? freed_in_common(processes, process) : (struct jg_guess){0};
        process->freed = jg_min(private_part(process) + common.most, process->charge);
        bool is_stale = process->may_have_freed &&
                        (process->unchecked_us > STALE_US || process->read_us < now_us);
        totals.freed += process->freed;
        totals.stale +=
            is_stale ? process->freed : jg_min(common.most - common.likely, process->freed);
        totals.unchecked += jg_lazy_may_have_freed(process) ? process->charge - process->freed : 0;
        totals.has_common |= common_part(process) >= JG_LEAST_LAZY_KIB;
    }
    return totals;
}
