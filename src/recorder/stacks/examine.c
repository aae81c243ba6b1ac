#include "recorder/stacks/examine.h"

#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "collect/allocation/launchers.h"

#define ASK_AGAIN_US (500 * JG_MILLISECOND)
/* An interpreter that has our package hands its memory over as it starts. */
#define HANDOVER_PATIENCE_US (2 * JG_SECOND)

enum {
    /* A program may have only just been loaded. Each try needs it to have run since the last. */
    MOST_FINDS = 6,
    MOST_IDENTIFICATIONS = 24,
    MOST_REQUESTS = 4,
};

static void tell(struct jg_stacks_shared *shared, const char *format, ...) JG_PRINTF(2);
static void tell(struct jg_stacks_shared *shared, const char *format, ...)
{
    JG_HOLD_STACKS(shared);
    if (!shared->problem[0])
        JG_FORMAT_INTO(shared->problem, format);
}

/* A fork has its parent's addresses, and a large program's mappings take long to list. */
static bool inherit(struct jg_stack_reader *reader, struct jg_python_process *process)
{
    JG_HOLD_STACKS(reader->shared);
    const struct jg_python_process *parent =
        jg_stack_state_find(&reader->shared->state, process->parent);
    if (!parent || parent->is_visited || parent->stage != JG_STAGE_READABLE)
        return false;
    process->source.candidates = parent->source.candidates;
    return true;
}

static enum jg_process_stage find(struct jg_stack_reader *reader, struct jg_python_process *process)
{
    struct jg_process_source *source = &process->source;
    if ((process->is_fork && source->tries == 1 && inherit(reader, process)) ||
        jg_python_find(&reader->finder, process->pid, &source->candidates))
        return JG_STAGE_NEEDS_ACCESS;
    return process->is_likely && source->tries < MOST_FINDS ? JG_STAGE_UNEXAMINED
                                                            : JG_STAGE_NOT_PYTHON;
}

/* A descriptor reads as empty once its process has called exec or ended. */
static bool is_current(int fd, const struct jg_python_candidates *candidates)
{
    char byte;
    return fd >= 0 && pread(fd, &byte, 1, (off_t)(candidates->all[0].bss & INT64_MAX)) != 0;
}

static void tell_of_refusal(struct jg_stack_reader *reader, const struct jg_python_process *process)
{
    if (reader->yama_scope == 0 || (reader->yama_scope == 1 && process->source.requests > 0))
        tell(reader->shared,
             "The Python stacks of pid %d were not read: the kernel refused access to its memory.",
             process->pid);
    else
        tell(reader->shared,
             "The Python stacks of pid %d were not read, since kernel.yama.ptrace_scope is %d. "
             "`jobgauge run%s` can read them.",
             process->pid, reader->yama_scope, reader->yama_scope > 1 ? " --python" : "");
}

static enum jg_process_stage gain_access(struct jg_stack_reader *reader,
                                         struct jg_python_process *process, int64_t now_us)
{
    struct jg_stacks_shared *shared = reader->shared;
    struct jg_process_source *source = &process->source;
    pthread_mutex_lock(&shared->lock);
    enum jg_access_route route = jg_access_route(reader->yama_scope, shared->has_watcher);
    /* A privilege may let us in after all. Yama logs each refusal, so we risk only one. */
    bool may_open = route == JG_ACCESS_DIRECT ||
                    (route == JG_ACCESS_BY_JOB && !shared->is_refused && !*jg_sysroot());
    int handed = jg_handovers_take(&shared->handovers, process->pid, &source->tried_handover);
    pthread_mutex_unlock(&shared->lock);

    if (!is_current(handed, &source->candidates))
        jg_close(&handed);
    source->memory_fd = handed < 0 && may_open ? jg_open("/proc/%d/mem", process->pid) : handed;
    if (source->memory_fd >= 0)
        return JG_STAGE_STARTING;
    if (may_open && source->memory_fd != -EACCES && source->memory_fd != -EPERM)
        return JG_STAGE_NOT_PYTHON;
    if (may_open && route == JG_ACCESS_BY_JOB) {
        JG_HOLD_STACKS(shared);
        shared->is_refused = true;
    }
    if (route == JG_ACCESS_BY_WATCHER && source->requests < MOST_REQUESTS) {
        if (source->requests == 0 || now_us - source->asked_us >= ASK_AGAIN_US) {
            jg_buffer_add(&reader->wanted, &process->pid, sizeof process->pid);
            source->asked_us = now_us;
            source->requests++;
        }
        return JG_STAGE_NEEDS_ACCESS;
    }
    if (source->asked_us == 0)
        source->asked_us = now_us;
    if (route != JG_ACCESS_DIRECT && now_us - source->asked_us < HANDOVER_PATIENCE_US)
        return JG_STAGE_NEEDS_ACCESS;
    tell_of_refusal(reader, process);
    return JG_STAGE_CLOSED;
}

/* A rank's workers have its variables too, and a launcher may have those of an outer one. */
static void find_rank(struct jg_stack_reader *reader, struct jg_python_process *process)
{
    if (process->is_fork)
        return;
    struct jg_process_rank own = jg_process_rank_read(process->pid);
    if (!jg_known(own.rank))
        return;
    JG_HOLD_STACKS(reader->shared);
    struct jg_python_process *parent = jg_stack_state_find(&reader->shared->state, process->parent);
    process->rank = own.rank;
    process->is_rank = !parent || parent->rank != own.rank;
    if (parent && process->is_rank) {
        parent->is_rank = own.is_child_of_rank_0;
        parent->rank = own.is_child_of_rank_0 ? 0 : parent->rank;
    }
}

static enum jg_process_stage identify(struct jg_stack_reader *reader,
                                      struct jg_python_process *process)
{
    struct jg_process_source *source = &process->source;
    jg_remote_begin(&reader->remote, source->memory_fd);
    enum jg_identification result =
        jg_interpreter_identify(&source->interpreter, &source->candidates, &reader->remote);
    if (result == JG_PYTHON_UNKNOWN) {
        struct jg_python_version version = source->interpreter.version;
        tell(reader->shared,
             "The stacks of pid %d were not read: it runs %sPython %d.%d, and jobgauge reads 3.%d "
             "to 3.%d.",
             process->pid, version.is_prerelease ? "a pre-release of " : "", version.major,
             version.minor, JG_OLDEST_PYTHON, JG_NEWEST_PYTHON);
        return JG_STAGE_CLOSED;
    }
    if (result == JG_PYTHON_NOT_RUNNING) {
        /* Its libpython may not have been loaded, it may be another program by now, or it may not
         * have the addresses that it inherited. */
        bool looks_again = !source->candidates.all[0].runtime || process->is_fork ||
                           !is_current(source->memory_fd, &source->candidates);
        return source->tries >= (process->is_likely ? MOST_IDENTIFICATIONS : 1)
                   ? JG_STAGE_NOT_PYTHON
               : looks_again ? JG_STAGE_UNEXAMINED
                             : JG_STAGE_STARTING;
    }
    find_rank(reader, process);
    jg_thread_ids_open(&source->ids, process->pid);
    source->size_fd = jg_open("/proc/%d/statm", process->pid);
    source->main_thread_fd = jg_open("/proc/%d/task/%d/stat", process->pid, process->pid);
    source->needs_list = source->has_runner = true;
    return JG_STAGE_READABLE;
}

enum jg_process_stage jg_examine(struct jg_stack_reader *reader, struct jg_python_process *process,
                                 enum jg_process_stage stage)
{
    struct jg_process_source *source = &process->source;
    int64_t cpu_us = jg_clock_us(process->clock);
    if (stage != JG_STAGE_NEEDS_ACCESS && source->tries > 0 && cpu_us == source->tried_cpu_us)
        return stage;
    source->tried_cpu_us = cpu_us;
    source->tries += stage != JG_STAGE_NEEDS_ACCESS;
    if (stage == JG_STAGE_UNEXAMINED) {
        jg_python_process_close(process);
        source->tried_handover = source->requests = 0;
        stage = find(reader, process);
    }
    if (stage == JG_STAGE_NEEDS_ACCESS)
        stage = gain_access(reader, process, jg_stacks_age_us(reader->shared));
    return stage == JG_STAGE_STARTING ? identify(reader, process) : stage;
}
