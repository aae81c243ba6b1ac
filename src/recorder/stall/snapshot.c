#include "recorder/stall/snapshot.h"

#include "base/files.h"
#include "base/text.h"
#include "collect/native/names.h"

enum {
    MOST_ROWS = 8192,
    MOST_ROWS_OF_PROCESS = 64,
};

struct describing {
    struct jg_stall_reader *reader;
    struct jg_native_names names;
    struct jg_unwinder unwinder;
};

static int64_t truth(bool is_so)
{
    return is_so ? 1 : JG_UNKNOWN;
}

static bool passes_message(const char *function)
{
    static const char *const words[] = {"recv", "send", "probe", "_wait", "_test"};
    for (size_t i = 0; i < JG_COUNT(words); i++) {
        if (strcasestr(function, words[i]))
            return true;
    }
    return false;
}

static void describe_call(struct describing *describing, const struct jg_watched_process *process,
                          const struct jg_watched_thread *thread, struct jg_stalled_thread *row)
{
    struct jg_call call = thread->now.call;
    struct jg_call_target target = jg_call_find_target(&call, jg_watched_pid(process), thread->id,
                                                       describing->unwinder.memory_fd);
    const struct jg_socket *socket =
        JG_MAP_FIND(&describing->reader->sockets, struct jg_socket, &(uint64_t){target.inode});
    JG_AUTO_BUFFER text = {0};
    jg_call_describe(&text, &call, &target,
                     socket && target.inode ? jg_format_socket(socket).text : "");
    jg_text_copy(row->call, sizeof row->call, jg_buffer_text(&text));
}

/* That of a thread which sleeps has been found so far only if it might be in MPI. */
static jg_stack keep_native_stack(struct describing *describing,
                                  const struct jg_watched_process *process,
                                  struct jg_watched_thread *thread)
{
    const struct jg_call *call = &thread->now.call;
    if (thread->library.frames.size == 0 && call->stack_pointer)
        jg_library_wait_follow(&thread->library, &describing->unwinder,
                               &(struct jg_native_thread){thread->id, process->listed.clock,
                                                          call->stack_pointer,
                                                          call->program_counter, false, false});
    return jg_native_stack_keep(&describing->names, &describing->unwinder, &thread->library,
                                &describing->reader->job->table);
}

static struct jg_stalled_thread describe(struct describing *describing,
                                         const struct jg_watched_process *process,
                                         struct jg_watched_thread *thread)
{
    const struct jg_watched_job *job = describing->reader->job;
    struct jg_stalled_thread row = {
        .pid = jg_watched_pid(process),
        .parent = process->listed.parent,
        .rank = process->rank.rank,
        .count = 1,
        .stack = thread->now.stack,
        .main = truth(thread->id == jg_watched_pid(process)),
        .aside = truth(jg_is_aside(process)),
        .still = truth(thread->ran_us <= job->progress_us),
        .spinning = truth(jg_is_busy(thread) && jg_wait_may_spin(thread->now.wait)),
        .stopped = truth(process->listed.is_stopped),
        .ended = JG_UNKNOWN,
    };
    enum jg_wait_kind wait = thread->now.wait;
    if (thread->library.kind) {
        jg_library_wait_name(&describing->unwinder, &thread->library, row.function,
                             sizeof row.function);
        wait = wait == JG_WAIT_COLLECTIVE && passes_message(row.function) ? JG_WAIT_MESSAGE : wait;
    } else if (wait == JG_WAIT_TORCH && !jg_stack_wait(&job->table, thread->now.stack).kind) {
        jg_text_copy(row.function, sizeof row.function, "PyTorch");
    } else if (jg_stack_wait(&job->table, thread->now.stack).kind) {
        jg_text_copy(row.function, sizeof row.function,
                     jg_stack_wait(&job->table, thread->now.stack).name);
    }
    jg_text_copy(row.name, sizeof row.name, process->listed.name);
    jg_text_copy(row.wait, sizeof row.wait, jg_wait_names[wait]);
    if (!thread->library.kind)
        describe_call(describing, process, thread, &row);
    if (!process->is_python && !process->is_monitor)
        row.stack = keep_native_stack(describing, process, thread);
    return row;
}

static bool is_alike(const struct jg_stalled_thread *row, const struct jg_stalled_thread *other)
{
    return row->stack == other->stack && row->main == other->main && row->still == other->still &&
           row->spinning == other->spinning && strcmp(row->call, other->call) == 0 &&
           strcmp(row->function, other->function) == 0;
}

static void add_row(struct jg_buffer *rows, size_t first, const struct jg_stalled_thread *row)
{
    size_t count = JG_ITEM_COUNT(rows, struct jg_stalled_thread);
    for (size_t i = first; i < count; i++) {
        struct jg_stalled_thread *other = &JG_ITEMS(rows, struct jg_stalled_thread)[i];
        if (is_alike(row, other)) {
            other->count++;
            return;
        }
    }
    if (row->main == 1 || (count - first < MOST_ROWS_OF_PROCESS && count < MOST_ROWS / 2))
        jg_buffer_add(rows, row, sizeof *row);
}

/* Only where all ranks were started here is one that is missing known to have ended. */
static void add_ended_ranks(struct jg_buffer *threads, const struct jg_watched_job *job)
{
    JG_AUTO_MAP present = {0};
    int64_t ranks = 0;
    JG_EACH_WATCHED_PROCESS (process, job) {
        (void)JG_MAP_GET(&present, int64_t, &process->rank.rank);
        if (jg_known(process->rank.rank) && process->rank.ranks == process->rank.local_ranks)
            ranks = jg_max(ranks, process->rank.ranks);
    }
    for (int64_t rank = 0; rank < ranks && rank < MOST_ROWS; rank++) {
        struct jg_stalled_thread ended = jg_ended_rank(rank);
        if (!JG_MAP_FIND(&present, int64_t, &rank))
            jg_buffer_add(threads, &ended, sizeof ended);
    }
}

void jg_stall_take_snapshot(struct jg_stall_reader *reader, struct jg_buffer *threads)
{
    struct describing describing = {.reader = reader};
    jg_buffer_clear(threads);
    jg_sockets_read(&reader->sockets);
    JG_EACH_WATCHED_PROCESS (process, reader->job) {
        size_t first = JG_ITEM_COUNT(threads, struct jg_stalled_thread);
        if (process->listed.is_ours || first >= MOST_ROWS)
            continue;
        JG_AUTO_CLOSE memory_fd = jg_stall_open_memory(reader, process);
        if (!process->is_python && memory_fd >= 0)
            jg_modules_read(&process->modules, jg_watched_pid(process));
        describing.unwinder = (struct jg_unwinder){&process->modules, memory_fd, &reader->rules};
        JG_EACH_WATCHED_THREAD (thread, process) {
            struct jg_stalled_thread row = describe(&describing, process, thread);
            add_row(threads, first, &row);
        }
    }
    if (!reader->is_one_of_ranks)
        add_ended_ranks(threads, reader->job);
    jg_map_free(&describing.names.frames);
}
