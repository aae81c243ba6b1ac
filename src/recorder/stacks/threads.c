#include "recorder/stacks/threads.h"

#include "base/files.h"

#define LONGEST_UNLISTED_US (2 * JG_SECOND)
#define LONGEST_UNREAD_US (10 * JG_SECOND)

enum {
    /* So few threads are all listed and read at every visit. */
    FEW_THREADS = 3,
    /* One of many is read so many times in the time for which it has waited at one stack. */
    READS_PER_WAIT = 8,
    /* CPU time that no running thread was seen for waits for one, up to so many gaps' worth. */
    UNSPENT_GAPS = 8,
};

static size_t count_of(const struct jg_python_process *process)
{
    return JG_ITEM_COUNT(&process->threads, struct jg_python_thread);
}

/* It changed at some time in the gap, so on average in its middle. */
static int64_t time_of_change(const struct jg_visit *visit)
{
    return visit->now_us - visit->gap_us / 2;
}

/* Both lists have the newest first, and a thread keeps its place in the order. */
static void replace_threads(struct jg_visit *visit, const struct jg_buffer *addresses)
{
    struct jg_python_process *process = visit->process;
    struct jg_stacks_shared *shared = visit->reader->shared;
    JG_HOLD_STACKS(shared);
    struct jg_buffer threads = {0};
    struct jg_python_thread *old = JG_ITEMS(&process->threads, struct jg_python_thread);
    size_t next = 0;
    if (process->has_ended ||
        !jg_buffer_reserve(&threads, addresses->size / sizeof(uint64_t) * sizeof *old))
        return;
    JG_EACH_ITEM (address, addresses, const uint64_t) {
        size_t at = next;
        while (at < count_of(process) && old[at].address != *address)
            at++;
        struct jg_python_thread added = {.address = *address, .since_us = time_of_change(visit)};
        jg_buffer_add(&threads, at < count_of(process) ? &old[at] : &added, sizeof added);
        if (at < count_of(process)) {
            old[at].is_timed = false;
            next = at + 1;
        }
    }
    JG_EACH_ITEM (thread, &process->threads, struct jg_python_thread) {
        if (thread->is_timed)
            shared->state.changed_us = visit->now_us;
        jg_stack_state_count_thread(&shared->state, process, thread, time_of_change(visit));
    }
    jg_buffer_free(&process->threads);
    process->threads = threads;
}

static bool is_listed(const struct jg_python_process *process, const struct jg_buffer *addresses)
{
    if (JG_ITEM_COUNT(addresses, uint64_t) != count_of(process))
        return false;
    const uint64_t *address = JG_ITEMS(addresses, uint64_t);
    JG_EACH_ITEM (thread, &process->threads, const struct jg_python_thread) {
        if (thread->address != *address++)
            return false;
    }
    return true;
}

bool jg_threads_list(struct jg_visit *visit)
{
    struct jg_stack_reader *reader = visit->reader;
    struct jg_process_source *source = &visit->process->source;
    jg_remote_begin(&reader->remote, source->memory_fd);
    source->needs_list |= visit->now_us - source->listed_us >= LONGEST_UNLISTED_US;
    if (source->kernel_threads == 1 && !source->needs_list)
        return true;
    jg_remote_u8(&reader->remote, source->interpreter.runtime);
    if (reader->remote.failed)
        return false;
    struct jg_interpreter_head head =
        jg_interpreter_read_head(&source->interpreter, &reader->remote);
    visit->gil_holder = head.gil_holder;
    if (!source->needs_list && head.newest_thread == source->newest_thread &&
        count_of(visit->process) > FEW_THREADS)
        return true;
    /* An interpreter that is ending has no threads, and its last stacks stay. */
    source->needs_list =
        !jg_interpreter_list_threads(&source->interpreter, &reader->remote, &reader->addresses) ||
        reader->addresses.size == 0;
    if (source->needs_list)
        return true;
    source->listed_us = visit->now_us;
    source->newest_thread = head.newest_thread;
    if (!is_listed(visit->process, &reader->addresses))
        replace_threads(visit, &reader->addresses);
    return true;
}

bool jg_threads_read_stat(struct jg_visit *visit, const struct jg_python_thread *thread,
                          struct jg_stat *stat)
{
    const struct jg_python_process *process = visit->process;
    struct jg_buffer *text = &visit->reader->text;
    if (thread && thread->id == process->pid)
        return jg_read_piece(process->source.main_thread_fd, text) == 0 &&
               jg_parse_stat(text->data, stat);
    JG_AUTO_CLOSE fd = !thread      ? jg_open("/proc/%d/stat", process->pid)
                       : thread->id ? jg_open("/proc/%d/task/%d/stat", process->pid, thread->id)
                                    : -1;
    return jg_read_piece(fd, text) == 0 && jg_parse_stat(text->data, stat);
}

static bool is_oldest(const struct jg_python_process *process,
                      const struct jg_python_thread *thread)
{
    return (const char *)(thread + 1) == process->threads.data + process->threads.size;
}

/* Takes the stack that has just been walked. */
static void keep(struct jg_visit *visit, struct jg_python_thread *thread,
                 enum jg_thread_state state, bool is_stopped)
{
    struct jg_python_process *process = visit->process;
    struct jg_stack_state *all = &visit->reader->shared->state;
    JG_HOLD_STACKS(visit->reader->shared);
    if (process->has_ended)
        return;
    struct jg_activity_key doing = {jg_walk_keep(&visit->reader->walk, &all->table),
                                    (uint16_t)state, is_oldest(process, thread), process->is_fork};
    bool is_timed = doing.stack && !is_stopped;
    /* The main thread has no frames as the interpreter ends, and its last stack stays. */
    if (!doing.stack && doing.is_main)
        doing = thread->doing;
    if (is_timed == thread->is_timed && memcmp(&doing, &thread->doing, sizeof doing) == 0)
        return;
    jg_stack_state_count_thread(all, process, thread, time_of_change(visit));
    if (!jg_is_same_step(&all->table, thread->doing.stack, doing.stack))
        thread->moved_us = visit->now_us;
    struct jg_stack_wait wait = jg_stack_wait(&all->table, doing.stack);
    process->was_in_collective |=
        doing.is_main && wait.kind == JG_WAIT_COLLECTIVE && !wait.needs_rank;
    process->is_rank |= process->was_in_collective;
    thread->doing = doing;
    thread->is_timed = is_timed;
    thread->changed_us = all->changed_us = visit->now_us;
}

bool jg_threads_read_stack(struct jg_visit *visit, struct jg_python_thread *thread,
                           enum jg_thread_state state)
{
    struct jg_stack_reader *reader = visit->reader;
    struct jg_process_source *source = &visit->process->source;
    jg_remote_begin(&reader->remote, source->memory_fd);
    if (!jg_walk_thread(&reader->walk, &source->interpreter, &reader->remote, thread->address) ||
        reader->walk.frames.size == 0)
        return false;
    keep(visit, thread, state, false);
    return true;
}

/* In 3.11 a fork keeps the id that its thread had in the parent. */
static bool read_own_stat(struct jg_visit *visit, struct jg_python_thread *thread, pid_t own_id,
                          struct jg_stat *stat)
{
    struct jg_python_process *process = visit->process;
    if (own_id != thread->own_id || !thread->id) {
        thread->own_id = own_id;
        thread->id = jg_thread_ids_translate(&process->source.ids, own_id);
        thread->faults = JG_UNKNOWN;
    }
    if (jg_threads_read_stat(visit, thread, stat))
        return true;
    if (!is_oldest(process, thread) || thread->id == process->pid)
        return false;
    thread->id = process->pid;
    return jg_threads_read_stat(visit, thread, stat);
}

static bool read_thread(struct jg_visit *visit, struct jg_python_thread *thread)
{
    struct jg_stack_reader *reader = visit->reader;
    struct jg_process_source *source = &visit->process->source;
    jg_remote_begin(&reader->remote, source->memory_fd);
    pid_t own_id =
        jg_thread_read_own_id(&source->interpreter, &reader->remote, &source->ids, thread->address);
    thread->read_us = visit->now_us;
    visit->threads_read++;
    reader->remote.failed = false;
    bool is_whole =
        jg_walk_thread(&reader->walk, &source->interpreter, &reader->remote, thread->address);
    struct jg_stat stat = {.state = thread->address == visit->gil_holder ? 'R' : 'S'};
    bool has_stat = read_own_stat(visit, thread, own_id, &stat);
    source->needs_list |= !is_whole || !has_stat || stat.threads != source->kernel_threads;
    if (has_stat) {
        int64_t faults = stat.own.of[JG_COUNT_MINOR_FAULTS];
        thread->new_faults = faults - jg_or(thread->faults, 0);
        thread->faults = faults;
        source->kernel_threads = stat.threads;
    }
    source->has_runner |= stat.state == 'R' || !is_whole;
    /* A thread that has just ended may have left its frames behind. */
    if (!is_whole || (!has_stat && thread->id))
        return false;
    keep(visit, thread,
         stat.state == 'R'   ? JG_THREAD_RUNNING
         : stat.state == 'D' ? JG_THREAD_BLOCKED
                             : JG_THREAD_WAITING,
         stat.state == 'T' || stat.state == 't');
    return reader->walk.frames.size > 0;
}

static bool is_due(const struct jg_visit *visit, const struct jg_python_thread *thread)
{
    int64_t waited_us = thread->read_us - thread->changed_us;
    return count_of(visit->process) <= FEW_THREADS || is_oldest(visit->process, thread) ||
           thread->address == visit->gil_holder || thread->read_us == 0 ||
           thread->doing.state != JG_THREAD_WAITING ||
           visit->now_us - thread->read_us >= jg_min(waited_us / READS_PER_WAIT, LONGEST_UNREAD_US);
}

bool jg_threads_read(struct jg_visit *visit, bool all)
{
    struct jg_python_process *process = visit->process;
    struct jg_python_thread *threads = JG_ITEMS(&process->threads, struct jg_python_thread);
    bool has_stack = false;
    process->source.has_runner &= all;
    for (size_t i = count_of(process); i-- > 0;) {
        if (threads[i].read_us == visit->now_us)
            continue;
        threads[i].new_faults = 0;
        if (all || is_due(visit, &threads[i]))
            has_stack |= read_thread(visit, &threads[i]);
        else
            process->source.has_unread = true;
    }
    return has_stack;
}

void jg_threads_count_cpu(struct jg_visit *visit, int64_t cpu_us)
{
    struct jg_python_process *process = visit->process;
    struct jg_process_source *source = &process->source;
    JG_HOLD_STACKS(visit->reader->shared);
    int64_t running = 0, gap_us = visit->now_us - source->read_us;
    JG_EACH_ITEM (thread, &process->threads, const struct jg_python_thread)
        running += thread->is_timed && jg_thread_runs(thread->doing.state);
    if (source->read_us > 0)
        source->unspent_cpu_us += cpu_us - source->cpu_us;
    source->cpu_us = cpu_us;
    source->read_us = visit->now_us;
    int64_t each_us = running ? jg_min(source->unspent_cpu_us / running, gap_us) : 0;
    source->unspent_cpu_us = jg_min(source->unspent_cpu_us - each_us * running,
                                    UNSPENT_GAPS * visit->reader->shared->pace.full_period_us);
    JG_EACH_ITEM (thread, &process->threads, const struct jg_python_thread) {
        if (thread->is_timed && jg_thread_runs(thread->doing.state) && !process->has_ended)
            jg_stack_times_add(&visit->reader->shared->state.times, thread->doing, process->pid, 0,
                               each_us);
    }
}
