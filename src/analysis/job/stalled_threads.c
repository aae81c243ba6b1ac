#include "analysis/job/stalled_threads.h"

#include "base/clock.h"
#include "base/text.h"

/* The file of a frame that stands for a system call. */
#define KERNEL "[kernel]"

/* The number of a pipe would part threads that do the same, and a known wait says more. */
static jg_stack stack_with_call(struct jg_stack_table *table,
                                const struct jg_stalled_thread *thread)
{
    enum jg_wait_kind wait = jg_stalled_thread_wait(thread);
    jg_stack stack = (jg_stack)thread->stack;
    const char *call = thread->call[0]       ? thread->call
                       : thread->function[0] ? thread->function
                                             : "no known call";
    if (stack && wait != JG_WAIT_FIFO && wait != JG_WAIT_FILE && wait != JG_WAIT_SOCKET)
        return stack;
    uint32_t file = jg_stack_table_name(table, thread->call[0] ? KERNEL : "[library]");
    return jg_stack_push(table, stack, file, jg_stack_table_name(table, call), 0);
}

static struct jg_last_stacks *add_process(struct jg_job *job,
                                          const struct jg_stalled_thread *thread, double seen_at)
{
    const struct jg_rank *rank = &JG_ITEMS(&job->ranks, struct jg_rank)[thread->recording];
    double seconds = jg_smaller(jg_larger(seen_at - rank->started_at, 0), 1e9);
    struct jg_last_stacks process = {
        .row = {.pid = thread->pid, .seen_us = (int64_t)(seconds * JG_SECOND)},
        .rank = thread->recording,
        .age_seconds = jg_larger(rank->totals.wall_seconds - seconds, 0),
        .is_of_stall = true,
        .is_aside = thread->aside == 1,
        .own_rank = thread->rank};
    process.listed_us = process.row.seen_us;
    jg_text_copy(process.row.name, sizeof process.row.name, thread->name);
    return jg_buffer_push(&job->code.processes, &process, sizeof process);
}

static void drop_later_stacks(struct jg_job *job)
{
    JG_AUTO_MAP recordings = {0};
    JG_EACH_ITEM (thread, &job->stall.threads, const struct jg_stalled_thread) {
        if (thread->ended != 1)
            (void)JG_MAP_GET(&recordings, size_t, &thread->recording);
    }
    size_t kept = 0;
    JG_EACH_ITEM (process, &job->code.processes, struct jg_last_stacks) {
        if (JG_MAP_FIND(&recordings, size_t, &process->rank))
            jg_buffer_free(&process->threads);
        else
            JG_ITEMS(&job->code.processes, struct jg_last_stacks)[kept++] = *process;
    }
    job->code.processes.size = kept * sizeof(struct jg_last_stacks);
}

void jg_show_stalled_threads(struct jg_job *job, const struct jg_suspects *suspects, double seen_at)
{
    JG_AUTO_MAP blamed = {0};
    JG_EACH_ITEM (group, &suspects->groups, const struct jg_suspect_group) {
        for (size_t i = 0; i < jg_group_size(group) && group->is_blamed; i++)
            (void)JG_MAP_GET(&blamed, uintptr_t,
                             &(uintptr_t){(uintptr_t)jg_group_member(group, i)});
    }
    drop_later_stacks(job);
    struct jg_last_stacks *process = NULL;
    JG_EACH_ITEM (thread, &job->stall.threads, const struct jg_stalled_thread) {
        if (thread->ended == 1)
            continue;
        if (!process || process->row.pid != thread->pid || process->rank != thread->recording)
            process = add_process(job, thread, seen_at);
        struct jg_thread_row row = {{stack_with_call(&job->code.table, thread),
                                     thread->spinning == 1 ? JG_THREAD_RUNNING : JG_THREAD_WAITING,
                                     thread->main == 1, false},
                                    thread->count};
        if (!process || !row.key.stack)
            continue;
        jg_buffer_add(&process->threads, &row, sizeof row);
        if (JG_MAP_FIND(&blamed, uintptr_t, &(uintptr_t){(uintptr_t)thread}))
            process->blamed = row.key.stack;
    }
}
