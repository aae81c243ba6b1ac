#include "recorder/stall/watched.h"

static void free_process(struct jg_watched_process *process)
{
    JG_EACH_WATCHED_THREAD (thread, process)
        jg_library_wait_forget(&thread->library);
    jg_map_free(&process->threads);
    jg_buffer_free(&process->ids.pairs);
    jg_modules_free(&process->modules);
}

static bool has_same_processes(const struct jg_watched_job *job, const struct jg_buffer *list)
{
    const struct jg_listed_process *listed = JG_ITEMS(list, struct jg_listed_process);
    if (JG_ITEM_COUNT(list, struct jg_listed_process) !=
        JG_ITEM_COUNT(&job->processes.items, struct jg_watched_process))
        return false;
    JG_EACH_WATCHED_PROCESS (process, job) {
        if (memcmp(&process->listed.key, &listed++->key, sizeof listed->key) != 0)
            return false;
    }
    return true;
}

static void replace_processes(struct jg_watched_job *job, const struct jg_buffer *list)
{
    struct jg_map processes = {0};
    jg_buffer_reserve(&processes.items, JG_ITEM_COUNT(list, struct jg_listed_process) *
                                            sizeof(struct jg_watched_process));
    JG_EACH_WATCHED_PROCESS (process, job)
        process->is_listed = false;
    JG_EACH_ITEM (listed, list, const struct jg_listed_process) {
        struct jg_watched_process *old =
            JG_MAP_FIND(&job->processes, struct jg_watched_process, &listed->key);
        struct jg_watched_process *process =
            JG_MAP_GET(&processes, struct jg_watched_process, &listed->key);
        if (process && old) {
            old->is_listed = true;
            *process = *old;
        } else if (process) {
            process->is_new = true;
            process->rank.rank = JG_UNKNOWN;
        }
    }
    JG_EACH_WATCHED_PROCESS (process, job) {
        if (!process->is_listed)
            free_process(process);
    }
    jg_map_free(&job->processes);
    job->processes = processes;
}

void jg_watched_job_list(struct jg_watched_job *job, const struct jg_buffer *list)
{
    JG_EACH_WATCHED_PROCESS (process, job)
        process->is_new = false;
    if (!has_same_processes(job, list))
        replace_processes(job, list);
    JG_EACH_ITEM (listed, list, const struct jg_listed_process) {
        struct jg_watched_process *process =
            JG_MAP_FIND(&job->processes, struct jg_watched_process, &listed->key);
        if (process)
            process->listed = *listed;
    }
}

void jg_watched_job_free(struct jg_watched_job *job)
{
    JG_EACH_WATCHED_PROCESS (process, job)
        free_process(process);
    jg_map_free(&job->processes);
    jg_stack_table_free(&job->table);
}

void jg_watched_process_sweep(struct jg_watched_process *process)
{
    bool has_ended = false;
    JG_EACH_WATCHED_THREAD (thread, process)
        has_ended |= !thread->is_listed;
    if (!has_ended)
        return;
    struct jg_map threads = {0};
    JG_EACH_WATCHED_THREAD (thread, process) {
        struct jg_watched_thread *kept =
            thread->is_listed ? JG_MAP_GET(&threads, struct jg_watched_thread, &thread->id) : NULL;
        if (kept)
            *kept = *thread;
        else
            jg_library_wait_forget(&thread->library);
    }
    jg_map_free(&process->threads);
    process->threads = threads;
}

const struct jg_watched_thread *jg_main_thread(const struct jg_watched_process *process)
{
    static const struct jg_watched_thread none;
    const struct jg_watched_thread *thread =
        JG_MAP_FIND(&process->threads, struct jg_watched_thread, &(pid_t){jg_watched_pid(process)});
    return thread ? thread : &none;
}
