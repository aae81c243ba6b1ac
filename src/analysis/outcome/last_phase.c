/* The phase that a job died in, or is in. */
#include "analysis/outcome/causes.h"
#include "base/clock.h"

/* How well an open phase explains the job's end, by its process. The steps leave room to add 1 for
 * a main thread. */
enum relevance {
    OF_LONG_DEAD_PROCESS = 0,
    OF_OTHER_PROCESS = 1,
    OF_COMMAND = 3,
    OF_OOM_VICTIM = 5
};

static void push(struct jg_outcome *outcome, const char *name)
{
    if (outcome->phase_count == JG_DEEPEST_PHASE)
        memmove(outcome->phases, outcome->phases + 1,
                (size_t)--outcome->phase_count * sizeof *outcome->phases);
    outcome->phases[outcome->phase_count++] = name;
}

static void push_with_parents(struct jg_outcome *outcome, const struct jg_digest *digest,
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

static int relevance_of(const struct jg_span_row *row, const struct jg_outcome *outcome,
                        const struct jg_digest *digest)
{
    int on_main_thread = row->thread == row->pid;
    if (row->pid == outcome->victim_pid)
        return OF_OOM_VICTIM + on_main_thread;
    double since_its_end = jg_seconds(jg_digest_wall_us(digest)) - jg_seconds(row->end_ns / 1000);
    if (row->end_ns >= 0 && since_its_end > JG_FOLLOWING_SECONDS)
        return OF_LONG_DEAD_PROCESS;
    return (row->pid == digest->start.pid ? OF_COMMAND : OF_OTHER_PROCESS) + on_main_thread;
}

static const struct jg_span_row *find_death(const struct jg_digest *digest, int64_t pid)
{
    const struct jg_span_row *found = NULL;
    JG_EACH_ITEM (row, &digest->marks.open, const struct jg_span_row)
        found = row->pid == 0 && row->end_ns >= 0 && row->thread == pid ? row : found;
    return found;
}

/* Where steps ran side by side, the latest call may be a bystander's. The recorder then says which
 * calls a process died in. A job that was stopped from outside was in all of them. */
static const struct jg_span_row *find_call_of_script(const struct jg_outcome *outcome,
                                                     const struct jg_digest *digest,
                                                     const struct jg_span_row *of_process,
                                                     const struct jg_span_row *latest)
{
    const struct jg_span_row *row = NULL;
    if (jg_known(outcome->victim_pid) || jg_known(outcome->killed_us))
        row = find_death(digest, outcome->victim_pid);
    if (!row && outcome->failure)
        row = find_death(digest, outcome->failure->pid);
    if (!row && of_process)
        row = find_death(digest, of_process->pid);
    if (!row && !jg_known(outcome->stopped_us) && outcome->kind != JG_OUTCOME_TIME_LIMIT)
        row = find_death(digest, digest->start.pid);
    return !row ? latest : row->depth == JG_IN_NO_PHASE ? NULL : row;
}

void jg_find_last_phase(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    if (outcome->kind == JG_OUTCOME_SUCCESS)
        return;
    const struct jg_span_row *of_shell = NULL, *best = NULL;
    int best_relevance = 0;
    JG_EACH_ITEM (row, &digest->marks.open, const struct jg_span_row) {
        if (row->pid == 0 && row->end_ns < 0)
            of_shell = row;
        int relevance = row->pid == 0 ? 0 : relevance_of(row, outcome, digest);
        bool wins_tie = best && relevance == best_relevance && row->start_ns >= best->start_ns;
        if (relevance > best_relevance || wins_tie) {
            best = row;
            best_relevance = relevance;
        }
    }
    push_with_parents(outcome, digest, find_call_of_script(outcome, digest, best, of_shell));
    /* An exception closes the phases that it passes through, so its record names them. */
    const struct jg_failure *failure = outcome->failure;
    bool ended_the_command = failure && failure->is_fatal == 1 && failure->pid == digest->start.pid;
    if (!failure || (failure->phases.size == 0 && !ended_the_command)) {
        push_with_parents(outcome, digest, best);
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
