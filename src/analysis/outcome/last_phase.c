/* The phase that a job died in, or is in. */
#include "analysis/outcome/causes.h"
#include "base/clock.h"

/* How long after one of its processes a job may end, and still have died in that one's phase. */
#define AFTERMATH_SECONDS 5.0

static void push(struct jg_outcome *outcome, const char *name)
{
    if (outcome->phase_count == JG_DEEPEST_PHASE)
        memmove(outcome->phases, outcome->phases + 1,
                (size_t)--outcome->phase_count * sizeof *outcome->phases);
    outcome->phases[outcome->phase_count++] = name;
}

static void push_chain(struct jg_outcome *outcome, const struct jg_digest *digest,
                       const struct jg_span_row *innermost)
{
    const struct jg_span_row *rows = JG_ITEMS(&digest->marks.open, struct jg_span_row);
    const struct jg_span_row *chain[JG_DEEPEST_PHASE];
    int count = 0;
    for (const struct jg_span_row *row = innermost; row && count < JG_DEEPEST_PHASE;
         row = row->parent < 0 ? NULL : &rows[row->parent])
        chain[count++] = row;
    while (count > 0)
        push(outcome, chain[--count]->name);
    if (!innermost)
        return;
    outcome->phase_metadata = innermost->metadata;
    double seconds = jg_seconds(jg_digest_wall_us(digest)) - jg_real(innermost->start_ns) / 1e9;
    outcome->phase_seconds = innermost->end_ns < 0 && seconds >= 0 ? seconds : NAN;
}

static int weight_of(const struct jg_span_row *row, const struct jg_outcome *outcome,
                     const struct jg_digest *digest)
{
    int on_main_thread = row->thread == row->pid;
    if (row->pid == outcome->victim_pid)
        return 6 + on_main_thread;
    if (row->end_ns >= 0 &&
        jg_seconds(jg_digest_wall_us(digest)) - jg_seconds(row->end_ns / 1000) > AFTERMATH_SECONDS)
        return 0;
    return row->pid == digest->start.pid ? 3 + on_main_thread : 1 + on_main_thread;
}

void jg_find_phase(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    if (outcome->kind == JG_OUTCOME_SUCCESS)
        return;
    const struct jg_span_row *of_shell = NULL, *best = NULL;
    int best_weight = 0;
    JG_EACH_ITEM (row, &digest->marks.open, const struct jg_span_row) {
        int weight = row->pid == 0 ? 0 : weight_of(row, outcome, digest);
        if (row->pid == 0)
            of_shell = row;
        if (weight > best_weight ||
            (best && weight == best_weight && row->start_ns >= best->start_ns))
            best = row;
        best_weight = (int)jg_max(best_weight, weight);
    }
    push_chain(outcome, digest, of_shell);
    /* An exception has closed its phases on its way out, so it names them itself. */
    const struct jg_failure *failure = outcome->failure;
    if (!failure || (failure->phases.size == 0 &&
                     (failure->is_fatal != 1 || failure->pid != digest->start.pid))) {
        push_chain(outcome, digest, best);
        return;
    }
    JG_EACH_STRING (name, &failure->phases) {
        push(outcome, name);
        outcome->phase_metadata = NULL;
        outcome->phase_seconds = NAN;
        JG_EACH_ITEM (row, &digest->marks.phases, const struct jg_phase_row)
            outcome->phase_metadata =
                strcmp(row->name, name) == 0 ? row->metadata : outcome->phase_metadata;
    }
}
