#include "recorder/stacks/lending.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"

enum {
    /* A visit takes about 200 microseconds, and its process is not ours to touch meanwhile. */
    MOST_WAITS = 20,
    WAIT_US = 500,
};

struct jg_thread_news jg_stacks_news_of(struct jg_stacks_shared *shared, pid_t pid,
                                        uint64_t address)
{
    JG_HOLD_STACKS(shared);
    const struct jg_python_process *process = jg_stack_state_find(&shared->state, pid);
    if (!process)
        return (struct jg_thread_news){0};
    JG_EACH_ITEM (thread, &process->threads, const struct jg_python_thread) {
        if (address ? thread->address == address : thread->doing.is_main)
            return (struct jg_thread_news){
                true, process->was_in_collective,
                jg_stack_wait(&shared->state.table, thread->doing.stack).kind, thread->moved_us};
    }
    return (struct jg_thread_news){0};
}

/* Called with the lock, which it lets go of while it waits. */
static const struct jg_process_source *await_source(struct jg_stacks_shared *shared, pid_t pid)
{
    for (int waits = 0; waits < MOST_WAITS; waits++) {
        const struct jg_python_process *process = jg_stack_state_find(&shared->state, pid);
        if (!process || process->stage != JG_STAGE_READABLE)
            return NULL;
        if (!process->is_visited)
            return &process->source;
        pthread_mutex_unlock(&shared->lock);
        usleep(WAIT_US);
        pthread_mutex_lock(&shared->lock);
    }
    return NULL;
}

bool jg_stacks_lend_interpreter(struct jg_stacks_shared *shared, pid_t pid,
                                struct jg_interpreter *interpreter)
{
    JG_HOLD_STACKS(shared);
    const struct jg_process_source *source = await_source(shared, pid);
    if (source)
        *interpreter = source->interpreter;
    return source != NULL;
}

int jg_stacks_lend_memory(struct jg_stacks_shared *shared, pid_t pid, int yama_scope)
{
    if (jg_access_route(yama_scope, false) == JG_ACCESS_DIRECT)
        return jg_open("/proc/%d/mem", pid);
    pthread_mutex_lock(&shared->lock);
    const struct jg_process_source *source = await_source(shared, pid);
    int fd = source ? fcntl(source->memory_fd, F_DUPFD_CLOEXEC, 0)
                    : jg_handovers_take(&shared->handovers, pid, &(int64_t){0});
    enum jg_access_route route = jg_access_route(yama_scope, shared->has_watcher);
    pthread_mutex_unlock(&shared->lock);
    /* One that was opened before an exec reads as empty, and a current one fails at address 0. */
    char byte;
    if (fd >= 0 && pread(fd, &byte, 1, 0) == 0)
        jg_close(&fd);
    if (fd < 0 && route == JG_ACCESS_BY_WATCHER) {
        JG_AUTO_BUFFER pids = {0};
        jg_buffer_add(&pids, &pid, sizeof pid);
        shared->plan->ask_for_memory(shared->plan->peer_context, &pids);
    }
    return fd;
}
