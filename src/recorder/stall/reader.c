#include "recorder/stall/reader.h"

#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/sockets.h"
#include "base/units.h"
#include "collect/procfs.h"
#include "collect/stacks/loops.h"

/* As the Python package names it. */
#define LOGGING_THREAD "jobgauge-log"

enum {
    WATCHER_PATIENCE_MS = 100,
    MOST_THREADS = 4096,
    /* Of threads that hardly run, about so many have their stacks read in a look, in turn. */
    THREADS_PER_LOOK = 32,
    /* A process's libraries are listed again after this part of the threshold at the latest. */
    LISTINGS_PER_THRESHOLD = 50,
    /* A heartbeat's requests and answers are of about the same size. */
    ONE_WAY_RATIO = 8,
    CONTENDED_MUTEX = 2, /* the value that the C library gives one */
};

/* One reading of a process. */
struct visit {
    struct jg_stall_reader *reader;
    struct jg_watched_process *process;
    pid_t pid;
    int memory_fd;
};

int jg_stall_open_memory(struct jg_stall_reader *reader, const struct jg_watched_process *process)
{
    return reader->stacks
               ? jg_stacks_lend_memory(reader->stacks, jg_watched_pid(process), reader->yama_scope)
               : -1;
}

static void list_modules(struct jg_stall_reader *reader, struct jg_watched_process *process,
                         int64_t pause_us)
{
    if (!reader->stacks ||
        (process->modules_us && (process->listed.virtual_bytes == process->modules_virtual_bytes ||
                                 reader->now_us - process->modules_us < pause_us)))
        return;
    jg_modules_read(&process->modules, jg_watched_pid(process));
    /* No stack of such a process is followed before a snapshot, which lists them again. */
    if (!process->is_python && !process->modules.waiting_end)
        jg_modules_free(&process->modules);
    process->modules_us = reader->now_us;
    process->modules_virtual_bytes = process->listed.virtual_bytes;
}

bool jg_stall_may_spin(struct jg_stall_reader *reader, struct jg_watched_process *process)
{
    list_modules(reader, process,
                 jg_min(process->modules_us, reader->job->threshold_us / LISTINGS_PER_THRESHOLD));
    return process->modules.waiting_end != 0;
}

static void ask_watcher_for_call(const struct visit *visit, pid_t thread, struct jg_buffer *text)
{
    const struct jg_plan *plan = visit->reader->plan;
    JG_AUTO_CLOSE ours = -1;
    int theirs;
    char answer[256] = "";
    if (jg_socket_pair(SOCK_SEQPACKET, &ours, &theirs) < 0)
        return;
    plan->ask_for_call(plan->peer_context, visit->pid, thread, theirs);
    jg_close(&theirs);
    if (poll(&(struct pollfd){ours, POLLIN, 0}, 1, WATCHER_PATIENCE_MS) > 0)
        recv(ours, answer, sizeof answer - 1, MSG_DONTWAIT);
    jg_buffer_add_text(text, answer);
}

/* Yama guards this file as it does a process's memory, and logs each refusal. */
static struct jg_call read_call(const struct visit *visit, pid_t thread)
{
    struct jg_stall_reader *reader = visit->reader;
    struct jg_buffer *text = &reader->text;
    enum jg_access_route route = jg_access_route(reader->yama_scope, reader->has_watcher);
    jg_buffer_clear(text);
    if (route == JG_ACCESS_DIRECT)
        jg_read_path(text, "/proc/%d/task/%d/syscall", visit->pid, thread);
    else if (route == JG_ACCESS_BY_WATCHER)
        ask_watcher_for_call(visit, thread, text);
    if (text->size > 0)
        return jg_call_parse(text->data);
    jg_read_path(text, "/proc/%d/task/%d/wchan", visit->pid, thread);
    return jg_call_of_wait_channel(jg_buffer_text(text));
}

static const char *read_file(const struct visit *visit, pid_t thread, const char *name)
{
    JG_AUTO_CLOSE fd = jg_open("/proc/%d/task/%d/%s", visit->pid, thread, name);
    return jg_read_piece(fd, &visit->reader->text) == 0 ? visit->reader->text.data : "";
}

static void take_main_thread(const struct visit *visit, const struct jg_stat *stat,
                             const char *status)
{
    struct jg_watched_process *process = visit->process;
    const uint64_t interrupts = 1 << (SIGINT - 1) | 1 << (SIGQUIT - 1);
    const char *ignored = strstr(status, "\nSigIgn:");
    process->ignores_interrupts =
        ignored && (strtoull(ignored + strlen("\nSigIgn:"), NULL, 16) & interrupts) == interrupts;
    int64_t faults = stat->children.of[JG_COUNT_MINOR_FAULTS];
    process->has_reaped = faults != process->children_faults;
    process->children_faults = faults;
    process->unseen_cpu_us = stat->children.of[JG_COUNT_CPU_US] - process->children_cpu_us;
    process->children_cpu_us = stat->children.of[JG_COUNT_CPU_US];
}

static bool read_counters(const struct visit *visit, struct jg_watched_thread *thread)
{
    struct jg_thread_reading *now = &thread->now;
    struct jg_stat stat;
    if (!jg_parse_stat(read_file(visit, thread->id, "stat"), &stat))
        return false;
    thread->is_ours = thread->id != visit->pid && strcmp(stat.name, LOGGING_THREAD) == 0;
    now->state = stat.state;
    now->cpu_us = stat.own.of[JG_COUNT_CPU_US];
    now->major_faults = stat.own.of[JG_COUNT_MAJOR_FAULTS];
    const char *status = read_file(visit, thread->id, "status");
    now->wakes = jg_clamp(jg_keyed_number(status, "voluntary_ctxt_switches:"), 0, INT64_MAX / 2);
    if (thread->id == visit->pid)
        take_main_thread(visit, &stat, status);
    return true;
}

static void read_python(const struct visit *visit, struct jg_watched_thread *thread)
{
    struct jg_stall_reader *reader = visit->reader;
    struct jg_interpreter *interpreter = &visit->process->interpreter;
    struct jg_stack_table *table = &reader->job->table;
    struct jg_thread_reading *now = &thread->now;
    jg_remote_begin(&reader->remote, visit->memory_fd);
    now->stack = 0;
    if (thread->python_address &&
        jg_walk_thread(&reader->walk, interpreter, &reader->remote, thread->python_address))
        now->stack = jg_walk_keep(&reader->walk, table);
    if (!now->stack)
        return;
    now->loops = jg_loops_hash(&reader->walk, interpreter, &reader->remote);
    /* A loop that polls is now and then found at its test, or waiting for the interpreter's lock.
     */
    if (now->state == 'S' && (now->call.wait != JG_WAIT_LOCK || !now->call.is_timed ||
                              jg_stack_wait(table, now->stack).kind)) {
        thread->has_moved =
            thread->slept_at && !jg_is_same_step(table, thread->slept_at, now->stack);
        thread->slept_at = now->stack;
    }
    thread->has_left_wait =
        !jg_is_same_step(table, thread->before.stack, now->stack) ||
        jg_stacks_news_of(reader->stacks, visit->pid, thread->python_address).moved_us >
            thread->before.time_us;
}

/* Many programs leave their first thread waiting for the others, in a call that a lock makes too.
 */
static enum jg_wait_kind wait_of_native_call(const struct jg_call *call)
{
    bool is_mutex = (uint32_t)call->arguments[1] == FUTEX_WAIT_PRIVATE &&
                    (uint32_t)call->arguments[2] == CONTENDED_MUTEX;
    return call->wait == JG_WAIT_LOCK && strcmp(call->name, "futex") == 0 && !is_mutex
               ? JG_WAIT_JOIN
               : call->wait;
}

static void find_wait(const struct visit *visit, struct jg_watched_thread *thread)
{
    struct jg_watched_process *process = visit->process;
    struct jg_thread_reading *now = &thread->now;
    struct jg_stack_wait named = jg_stack_wait(&visit->reader->job->table, now->stack);
    enum jg_wait_kind known =
        named.needs_rank && !jg_known(process->rank.rank) ? JG_WAIT_NONE : named.kind;
    now->wait = known && (known != JG_WAIT_POLL || !now->call.wait) ? known
                : process->is_python                                ? now->call.wait
                                     : wait_of_native_call(&now->call);
    bool may_be_in_torch = !known && now->wait == JG_WAIT_LOCK && process->is_python &&
                           (process->was_in_collective || jg_known(process->rank.rank));
    if (jg_wait_may_spin(known) || visit->memory_fd < 0 ||
        (thread->id != visit->pid && !jg_is_busy(thread)) ||
        (!jg_stall_may_spin(visit->reader, process) && !may_be_in_torch)) {
        jg_library_wait_forget(&thread->library);
        return;
    }
    struct jg_unwinder unwinder = {&process->modules, visit->memory_fd, &visit->reader->rules};
    struct jg_native_thread native = {
        thread->id,      process->listed.clock, now->call.stack_pointer, now->call.program_counter,
        jg_naps(thread), now->stack != 0};
    thread->has_left_wait |= !jg_library_wait_follow(&thread->library, &unwinder, &native);
    if (thread->library.kind)
        now->wait = thread->library.kind;
    else if (may_be_in_torch && jg_sleeps_in(&thread->library, &process->modules, "libtorch_"))
        now->wait = JG_WAIT_TORCH; /* as in the wait() of a collective that was started earlier */
}

static void hold_still(struct jg_watched_thread *thread, int64_t now_us)
{
    thread->before = thread->now;
    thread->now.time_us = now_us;
    thread->has_moved = thread->has_left_wait = false;
}

static bool has_turn(const struct visit *visit, const struct jg_watched_thread *thread)
{
    const struct jg_map *threads = &visit->process->threads;
    size_t turns = JG_ITEM_COUNT(&threads->items, struct jg_watched_thread) / THREADS_PER_LOOK + 1;
    size_t index = (size_t)(thread - JG_ITEMS(&threads->items, struct jg_watched_thread));
    return visit->reader->reads_all || thread->id == visit->pid || jg_is_busy(thread) ||
           (index + visit->process->readings) % turns == 0;
}

static void read_thread(const struct visit *visit, pid_t id)
{
    struct jg_watched_thread *thread =
        JG_MAP_GET(&visit->process->threads, struct jg_watched_thread, &id);
    int64_t now_us = visit->reader->now_us;
    if (!thread || (thread->is_listed = thread->now.time_us == now_us))
        return;
    bool is_new = thread->now.time_us == 0;
    hold_still(thread, now_us);
    struct jg_thread_reading *now = &thread->now;
    thread->is_listed = read_counters(visit, thread);
    if (is_new)
        thread->before.time_us = visit->process->read_us;
    bool has_run = is_new || jg_has_woken(thread) || now->cpu_us != thread->before.cpu_us ||
                   now->state != thread->before.state;
    thread->is_unread |= has_run || (!now->stack && thread->python_address);
    if (!thread->is_listed || !thread->is_unread)
        return;
    thread->ran_us = has_run ? now_us : thread->ran_us;
    struct jg_usage usage = {0};
    jg_parse_io(read_file(visit, id, "io"), &usage);
    now->written_bytes = usage.of[JG_COUNT_IO_WRITTEN];
    now->io_bytes = usage.of[JG_COUNT_IO_READ] + usage.of[JG_COUNT_IO_WRITTEN];
    if (!has_turn(visit, thread))
        return;
    thread->is_unread = false;
    now->call = now->state == 'R' ? (struct jg_call){0} : read_call(visit, id);
    now->inode = jg_call_find_target(&now->call, visit->pid, id, visit->memory_fd).inode;
    read_python(visit, thread);
    find_wait(visit, thread);
}

static void match_python_threads(const struct visit *visit)
{
    struct jg_stall_reader *reader = visit->reader;
    struct jg_watched_process *process = visit->process;
    if (!process->is_python && reader->stacks &&
        jg_stacks_lend_interpreter(reader->stacks, visit->pid, &process->interpreter)) {
        process->is_python = true;
        process->modules_us = 0;
        jg_thread_ids_open(&process->ids, visit->pid);
    }
    jg_remote_begin(&reader->remote, visit->memory_fd);
    if (!process->is_python ||
        !jg_interpreter_list_threads(&process->interpreter, &reader->remote, &reader->addresses))
        return;
    JG_EACH_WATCHED_THREAD (thread, process)
        thread->python_address = 0;
    size_t count = JG_ITEM_COUNT(&reader->addresses, uint64_t);
    for (size_t i = count; i-- > 0;) {
        uint64_t address = JG_ITEMS(&reader->addresses, uint64_t)[i];
        reader->remote.failed = false;
        pid_t id = jg_thread_ids_translate(
            &process->ids,
            jg_thread_read_own_id(&process->interpreter, &reader->remote, &process->ids, address));
        /* In 3.11 a fork keeps the id that its thread had in the parent. */
        if (i + 1 == count && !*read_file(visit, id, "comm"))
            id = visit->pid;
        struct jg_watched_thread *thread =
            id ? JG_MAP_GET(&process->threads, struct jg_watched_thread, &id) : NULL;
        if (thread && !thread->python_address)
            thread->python_address = address;
    }
}

void jg_stall_read_main_thread(struct jg_stall_reader *reader, struct jg_watched_process *process)
{
    JG_AUTO_CLOSE memory_fd = jg_stall_open_memory(reader, process);
    struct visit visit = {reader, process, jg_watched_pid(process), memory_fd};
    match_python_threads(&visit);
    read_thread(&visit, visit.pid);
}

/* Threads may come and go between two readings. The others' times are read later than the
 * process's, and rounded down by up to two ticks each, so only a new high of the rest counts. */
static void count_unseen_cpu(struct jg_watched_process *process, int64_t now_us)
{
    int64_t rounding_us = 0;
    JG_EACH_WATCHED_THREAD (thread, process) {
        process->counted_cpu_us += thread->now.cpu_us - thread->before.cpu_us;
        rounding_us += thread->ran_us == now_us ? jg_ticks_to_us(2) : 0;
    }
    int64_t unseen_us = jg_max(process->clock_us - rounding_us - process->counted_cpu_us, 0);
    process->counted_cpu_us += unseen_us;
    process->unseen_cpu_us += unseen_us;
}

static void read_threads(struct jg_stall_reader *reader, struct jg_watched_process *process)
{
    JG_AUTO_CLOSE memory_fd = jg_stall_open_memory(reader, process);
    struct visit visit = {reader, process, jg_watched_pid(process), memory_fd};
    match_python_threads(&visit);
    list_modules(reader, process, process->is_current ? INT64_MAX : process->modules_us / 8);
    process->readings++;
    JG_EACH_WATCHED_THREAD (thread, process)
        thread->is_listed = false;
    JG_AUTO_FOLDER folder = jg_open_folder("/proc/%d/task", visit.pid);
    const char *name;
    for (int i = 0; i < MOST_THREADS && (name = jg_next_name(folder)); i++)
        read_thread(&visit, (pid_t)jg_clamp(jg_parse_count(name), 0, INT32_MAX));
    jg_watched_process_sweep(process);
    count_unseen_cpu(process, reader->now_us);
}

void jg_stall_read_process(struct jg_stall_reader *reader, struct jg_watched_process *process)
{
    process->received_bytes = process->one_way_bytes = process->network_bytes = 0;
    if (!process->has_rank)
        process->rank = jg_process_rank_read(jg_watched_pid(process));
    process->has_rank = true;
    struct jg_thread_news news = {0};
    if (reader->stacks)
        news = jg_stacks_news_of(reader->stacks, jg_watched_pid(process), 0);
    process->was_in_collective |= news.was_in_collective;
    bool may_be_python = news.is_known && !process->is_python;
    if (process->read_us == 0 || process->clock_us != process->read_clock_us || may_be_python ||
        reader->reads_all || jg_main_thread(process)->now.state == 'R') {
        read_threads(reader, process);
    } else {
        process->has_reaped = false;
        process->unseen_cpu_us = 0;
        JG_EACH_WATCHED_THREAD (thread, process)
            hold_still(thread, reader->now_us);
    }
    process->read_us = reader->now_us;
    process->read_clock_us = process->clock_us;
}

static void add_traffic(struct jg_watched_process *process, const struct jg_socket *now,
                        const struct jg_socket *before)
{
    int64_t received = jg_max(now->received_bytes - (before ? before->received_bytes : 0), 0);
    int64_t sent = jg_max(now->sent_bytes - (before ? before->sent_bytes : 0), 0);
    received = jg_min(received, JG_GIB), sent = jg_min(sent, JG_GIB);
    process->received_bytes += received;
    process->one_way_bytes += received > ONE_WAY_RATIO * sent ? received : 0;
    process->network_bytes += received + sent;
}

/* The kernel goes through the sockets of the whole machine, so it is asked only if need be. */
void jg_stall_read_traffic(struct jg_stall_reader *reader)
{
    JG_AUTO_MAP before = {0};
    JG_AUTO_BUFFER inodes = {0};
    bool is_read = false, can_compare = reader->has_sockets;
    JG_EACH_WATCHED_PROCESS (process, reader->job) {
        jg_buffer_clear(&inodes);
        if (process->has_run && !process->listed.is_ours)
            jg_sockets_list_of(&inodes, jg_watched_pid(process));
        if (inodes.size > 0 && !is_read) {
            before = reader->sockets;
            reader->sockets = (struct jg_map){0};
            jg_sockets_read(&reader->sockets);
            is_read = reader->has_sockets = true;
        }
        JG_EACH_ITEM (inode, &inodes, const uint64_t) {
            const struct jg_socket *now = JG_MAP_FIND(&reader->sockets, struct jg_socket, inode);
            if (now && can_compare)
                add_traffic(process, now, JG_MAP_FIND(&before, struct jg_socket, inode));
        }
    }
}

void jg_stall_reader_free(struct jg_stall_reader *reader)
{
    jg_map_free(&reader->rules);
    jg_map_free(&reader->sockets);
    jg_walk_free(&reader->walk);
    jg_buffer_free(&reader->text);
    jg_buffer_free(&reader->addresses);
}
