/* Where in its Python code the process was that the job died of. */
#include <signal.h>

#include "analysis/outcome/causes.h"
#include "base/clock.h"
#include "base/text.h"

/* Processes that were last seen so close together ended together. */
#define TOGETHER_US (2 * JG_SECOND)
/* A shell ends at once when the command that it waits for has. */
#define SHELLS_DELAY_US (500 * JG_MILLISECOND)

enum {
    TIMEOUTS_EXIT_CODE = 124
};

static const struct jg_last_stacks *find_process(const struct jg_buffer *processes, int64_t pid)
{
    const struct jg_last_stacks *found = NULL;
    JG_EACH_ITEM (process, processes, const struct jg_last_stacks)
        found = process->row.pid == pid ? process : found;
    return found;
}

static int64_t last_seen_us(const struct jg_buffer *processes)
{
    int64_t latest_us = 0;
    JG_EACH_ITEM (process, processes, const struct jg_last_stacks)
        latest_us = jg_max(latest_us, process->row.seen_us);
    return latest_us;
}

/* When all die at once: the one that was growing most, for lack of memory. Else the command, or
 * if that is only a launcher or a shell, the first process that runs the user's code. */
static const struct jg_last_stacks *choose_among_all(const struct jg_buffer *processes,
                                                     const struct jg_digest *digest, bool is_oom,
                                                     int64_t end_us)
{
    const struct jg_last_stacks *best = NULL;
    int64_t best_rank[4] = {0};
    JG_EACH_ITEM (process, processes, const struct jg_last_stacks) {
        const struct jg_process_stacks_row *row = &process->row;
        bool had_ended = row->has_ended && (row->seen_us < end_us - TOGETHER_US ||
                                            process->listed_us < end_us - SHELLS_DELAY_US / 2);
        if (had_ended && row->pid != digest->start.pid)
            continue;
        int64_t rank[JG_COUNT(best_rank)] = {
            is_oom && row->growth.stack ? row->growth.kib : 0,
            jg_stack_is_of_user(&digest->code.table, jg_last_stacks_choose(&digest->code, process)),
            row->pid == digest->start.pid, -row->pid};
        size_t i = 0;
        while (i + 1 < JG_COUNT(rank) && rank[i] == best_rank[i])
            i++;
        if (!best || rank[i] > best_rank[i]) {
            best = process;
            memcpy(best_rank, rank, sizeof rank);
        }
    }
    return best;
}

/* The child whose signal a shell's exit code tells of. */
static const struct jg_last_stacks *find_shells_child(const struct jg_digest *digest)
{
    const struct jg_buffer *processes = &digest->code.processes;
    const struct jg_last_stacks *found = NULL;
    JG_EACH_ITEM (process, processes, const struct jg_last_stacks) {
        if (!process->row.has_ended ||
            process->row.seen_us < jg_digest_wall_us(digest) - SHELLS_DELAY_US)
            continue;
        if (found)
            return NULL;
        found = process;
    }
    return found;
}

static bool take_reported(struct jg_outcome *outcome, const struct jg_digest *digest, int64_t pid)
{
    const struct jg_failure *found = NULL;
    JG_EACH_ITEM (failure, &digest->marks.failures, const struct jg_failure)
        found =
            jg_failure_is_crash(failure) && failure->pid == pid && failure->stack ? failure : found;
    if (!found)
        return false;
    outcome->where = (struct jg_where){{found->stack, pid}, JG_WHERE_CRASHED, .grown_bytes = NAN};
    jg_text_copy(outcome->where.name, sizeof outcome->where.name, found->message);
    return true;
}

static void take_sampled(struct jg_outcome *outcome, const struct jg_digest *digest,
                         const struct jg_last_stacks *process, int64_t end_us)
{
    if (!process)
        return;
    const struct jg_process_stacks_row *row = &process->row;
    /* The kernel kills a process in a page fault, not in whatever it did between two. */
    bool is_growing =
        (outcome->kind == JG_OUTCOME_OOM_KILL || outcome->kind == JG_OUTCOME_MEMORY_ERROR) &&
        row->growth.stack;
    int64_t seen_us = is_growing ? row->growth.seen_us : row->seen_us;
    outcome->where = (struct jg_where){
        {is_growing ? row->growth.stack : jg_last_stacks_choose(&digest->code, process), row->pid},
        JG_WHERE_SAMPLED,
        .age_seconds = jg_larger(jg_seconds(end_us) - jg_seconds(seen_us), 0),
        .grown_bytes = is_growing ? (double)row->growth.kib * JG_KIB : NAN};
    JG_EACH_ITEM (thread, &process->threads, const struct jg_thread_row)
        outcome->where.threads +=
            !is_growing && jg_stack_is_of_user(&digest->code.table, thread->key.stack)
                ? thread->count
                : 0;
    jg_text_copy(outcome->where.name, sizeof outcome->where.name, row->name);
}

static int64_t time_of_death_us(const struct jg_outcome *outcome, const struct jg_digest *digest)
{
    int64_t time_us = jg_or(outcome->killed_us, jg_digest_wall_us(digest));
    JG_EACH_ITEM (death, &digest->deaths, const struct jg_process_death)
        time_us = death->pid == outcome->victim_pid ? jg_min(time_us, death->time_us) : time_us;
    return time_us;
}

/* What it did before its handler ran says more, unless the handler took long and was killed. */
static void find_at_stop(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    const struct jg_code *code = &digest->code;
    int64_t end_us = jg_digest_wall_us(digest);
    bool is_at_signal = code->signalled.size > 0 && (outcome->kind == JG_OUTCOME_INTERRUPTED ||
                                                     end_us - code->signalled_us < TOGETHER_US);
    const struct jg_buffer *processes = is_at_signal ? &code->signalled : &code->processes;
    end_us = is_at_signal ? code->signalled_us : end_us;
    take_sampled(outcome, digest, choose_among_all(processes, digest, false, end_us), end_us);
}

/* A process that was refused runs on, so its last stack may be of its error's handling. */
static void find_at_limit(struct jg_outcome *outcome, const struct jg_digest *digest,
                          int64_t end_us)
{
    struct jg_where none = outcome->where;
    if (outcome->limit.was_watched)
        take_sampled(outcome, digest, find_process(&digest->code.processes, outcome->limit.pid),
                     end_us);
    if (!jg_stack_is_of_user(&digest->code.table, outcome->where.place.stack))
        outcome->where = none;
}

/* timeout(1) has an exit code for it, but dies of its own SIGKILL. */
static bool has_timed_out(const struct jg_outcome *outcome, const struct jg_digest *digest)
{
    const char *program = jg_buffer_text(&digest->start.command);
    if (outcome->signal == SIGKILL)
        return strcmp(program, "timeout") == 0 || jg_text_ends(program, "/timeout");
    return outcome->exit_code == TIMEOUTS_EXIT_CODE &&
           !find_process(&digest->code.processes, digest->start.pid);
}

void jg_find_where(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    const struct jg_buffer *processes = &digest->code.processes;
    const struct jg_failure *failure = outcome->failure;
    enum jg_outcome_kind kind = outcome->kind;
    int64_t end_us = time_of_death_us(outcome, digest);
    bool is_stop = kind == JG_OUTCOME_TIME_LIMIT || kind == JG_OUTCOME_INTERRUPTED ||
                   ((jg_known(outcome->stopped_us) || has_timed_out(outcome, digest)) &&
                    kind != JG_OUTCOME_OOM_KILL);
    if (kind == JG_OUTCOME_SUCCESS || kind == JG_OUTCOME_RUNNING || !jg_known(end_us))
        return;
    if (jg_known(outcome->victim_pid)) {
        if (!take_reported(outcome, digest, outcome->victim_pid))
            take_sampled(outcome, digest, find_process(processes, outcome->victim_pid), end_us);
    } else if (kind == JG_OUTCOME_OOM_KILL) {
        const struct jg_last_stacks *grower =
            choose_among_all(processes, digest, true, jg_min(end_us, last_seen_us(processes)));
        /* If none grew, the memory may have been another program's. */
        if (grower && (grower->row.growth.stack || grower->row.pid == digest->start.pid))
            take_sampled(outcome, digest, grower, end_us);
    } else if (failure && failure->stack && kind != JG_OUTCOME_TIME_LIMIT) {
        outcome->where =
            (struct jg_where){{failure->stack, failure->pid}, JG_WHERE_RAISED, .grown_bytes = NAN};
    } else if (outcome->limit.is_reached && kind != JG_OUTCOME_SIGNAL) {
        find_at_limit(outcome, digest, end_us);
    } else if (is_stop || (kind == JG_OUTCOME_UNKNOWN && digest->end.detached != 1)) {
        find_at_stop(outcome, digest);
    } else if (kind == JG_OUTCOME_SIGNAL) {
        if (!take_reported(outcome, digest, digest->start.pid))
            take_sampled(outcome, digest, find_process(processes, digest->start.pid), end_us);
    } else if (outcome->exit_code > JG_SHELL_SIGNAL_BASE &&
               outcome->exit_code <= JG_SHELL_SIGNAL_BASE + SIGSYS &&
               !find_process(processes, digest->start.pid) && digest->deaths.size == 0) {
        take_sampled(outcome, digest, find_shells_child(digest), end_us);
    }
}
