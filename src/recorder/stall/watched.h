/* The job's processes and threads, as the watch for stalls has last read them. Times are the job's
 * age. */
#pragma once

#include "base/number.h"
#include "collect/allocation/launchers.h"
#include "collect/native/library_wait.h"
#include "collect/stacks/thread_ids.h"
#include "collect/waits/call.h"
#include "recording/stack_table.h"

/* What the sampler says of a process. */
struct jg_listed_process {
    struct jg_process_key {
        int64_t pid;
        int64_t program; /* differs after an exec, and if the pid is used again */
    } key;
    pid_t parent;
    clockid_t clock;
    char name[16];
    bool is_ours; /* a `jobgauge run` inside the job, or its recorder */
    bool is_stopped;
    int64_t virtual_bytes;
};

struct jg_thread_reading {
    int64_t time_us;
    char state; /* as in /proc */
    int64_t cpu_us, wakes, io_bytes, written_bytes, major_faults;
    struct jg_call call;
    ino_t inode; /* of the pipe or socket that the call is on */
    enum jg_wait_kind wait;
    jg_stack stack; /* of Python, or 0 */
    uint64_t loops;
};

struct jg_watched_thread {
    pid_t id;
    bool is_listed;
    bool is_ours;            /* it logs to an experiment tracker, also while the job hangs */
    bool is_unread;          /* it has run since its call and its stack were read */
    uint64_t python_address; /* 0 if it runs no Python */
    struct jg_thread_reading before, now;
    struct jg_library_wait library;

    /* From the one reading to the other. */
    bool has_moved;     /* it sleeps at another place than it last did */
    bool has_left_wait; /* in which it may spin, even if it is back there now */
    jg_stack slept_at;

    int64_t ran_us;                  /* when it was last found to have run */
    int64_t turn_cpu_us, turn_wakes; /* since the latest sign of its progress */
};

struct jg_watched_process {
    struct jg_listed_process listed;
    int64_t clock_us, new_cpu_us, read_clock_us, read_us;
    struct jg_map threads; /* of struct jg_watched_thread */
    size_t readings;
    struct jg_process_rank rank;
    struct jg_interpreter interpreter;
    struct jg_thread_ids ids;
    struct jg_modules modules;
    int64_t modules_us, modules_virtual_bytes;
    int64_t counted_cpu_us, children_cpu_us, children_faults; /* so far */
    /* The buckets of progress.c. */
    int64_t cpu_level_us, io_level_bytes, network_level_bytes, download_level_bytes;

    /* From one reading to the next. */
    int64_t unseen_cpu_us; /* of threads and children that have ended */
    int64_t received_bytes, one_way_bytes, network_bytes;
    bool has_reaped;

    bool is_listed;
    bool is_new;     /* in this look */
    bool has_run;    /* since the look before */
    bool is_current; /* its threads' readings held at the look before, so they can be compared */
    bool has_rank;   /* it has been read, though it may be unknown */
    bool is_python, was_in_collective;
    bool ignores_interrupts; /* as a shell has its background jobs do */

    /* See roles.h. */
    bool is_left_out, is_go_between, is_monitor;
    bool was_started_aside;
    bool has_children;
    bool holds_rank, holds_waiting_rank; /* itself, or among its descendants */
    bool is_below_waiting_rank;          /* or is one, or runs beside some */

    bool is_suspect, is_noted; /* see look.c */
};

/* Zeroed, it is empty. */
struct jg_watched_job {
    struct jg_map processes; /* of struct jg_watched_process, parents before their children */
    struct jg_stack_table table;
    pid_t main_pid;
    ino_t input_inode; /* of the pipe that is the job's standard input, if it is one */
    int64_t threshold_us;
    int64_t progress_us; /* the latest look that found any */
};

#define JG_EACH_WATCHED_PROCESS(process, job) \
    JG_EACH_ITEM (process, &(job)->processes.items, struct jg_watched_process)
#define JG_EACH_WATCHED_THREAD(thread, process) \
    JG_EACH_ITEM (thread, &(process)->threads.items, struct jg_watched_thread)

/* Brings the processes up to date with a list of struct jg_listed_process. */
void jg_watched_job_list(struct jg_watched_job *job, const struct jg_buffer *list);
void jg_watched_job_free(struct jg_watched_job *job);
/* Forgets the threads that are not listed. */
void jg_watched_process_sweep(struct jg_watched_process *process);
/* Never NULL: one that has not been read does nothing. */
const struct jg_watched_thread *jg_main_thread(const struct jg_watched_process *process);

static inline pid_t jg_watched_pid(const struct jg_watched_process *process)
{
    return (pid_t)process->listed.key.pid;
}

static inline bool jg_is_aside(const struct jg_watched_process *process)
{
    return process->is_left_out || process->is_go_between;
}

static inline bool jg_has_woken(const struct jg_watched_thread *thread)
{
    return thread->now.wakes != thread->before.wakes || thread->now.state == 'R';
}

/* A loop that polls takes far less CPU time than this in a turn. */
#define JG_WORKING_TURN_US 1000

static inline bool jg_naps(const struct jg_watched_thread *thread)
{
    return (thread->now.wakes - thread->before.wakes - 1) * JG_WORKING_TURN_US >
           thread->now.cpu_us - thread->before.cpu_us;
}

/* Whether it keeps a core busy in a wait, or has lately. */
static inline bool jg_is_busy(const struct jg_watched_thread *thread)
{
    enum {
        BUSY_PARTS = 50 /* of a core */
    };
    return thread->now.state == 'R' || (thread->now.cpu_us - thread->before.cpu_us) * BUSY_PARTS >
                                           thread->now.time_us - thread->before.time_us;
}
