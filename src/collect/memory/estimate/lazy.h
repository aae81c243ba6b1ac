/* Pages given back with MADV_FREE. They stay in a process's counters, and are taken back by a write
 * without a fault. Only smaps_rollup tells of them, so what we know ages while the process runs. */
#pragma once

#include "collect/memory/estimate/process.h"

/* Less is not worth a rollup. */
#define JG_LEAST_LAZY_KIB (2 << 10)

void jg_lazy_inherit(struct jg_process *fork, struct jg_process *origin);
/* Takes a process's step. */
void jg_lazy_step(struct jg_process *process, const struct jg_process_reading *before,
                  const struct jg_step *step, int64_t gap_us);
void jg_lazy_take_rollups(struct jg_buffer *processes, const struct jg_buffer *rollups);

struct jg_lazy_totals {
    int64_t freed;     /* as far as we know */
    int64_t stale;     /* of that, what may have been taken back or be needed by a relative */
    int64_t unchecked; /* what else may have been freed */
    bool has_common;   /* some of the pages that were given back are a family's */
};

/* Sets `freed` of every process. Call it after the charges are set. */
struct jg_lazy_totals jg_lazy_add_up(struct jg_buffer *processes, int64_t now_us);

/* Whether it is large enough to matter, and has run since its last rollup. */
static inline bool jg_lazy_may_have_freed(const struct jg_process *process)
{
    return process->may_have_freed && process->now.anonymous >= JG_LEAST_LAZY_KIB;
}
