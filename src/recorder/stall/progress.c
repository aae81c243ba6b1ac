#include "recorder/stall/progress.h"

#include "base/clock.h"
#include "collect/launchers/clients.h"
#include "recorder/stall/roles.h"

/* Above these rates, per second, a process works whatever its role. Loggers and monitors stay far
 * below them. */
#define WORKING_CPU_US (50 * JG_MILLISECOND)
#define WORKING_IO_BYTES (128 * JG_KIB)
/* A monitor reads far more than it writes. */
#define WRITING_WEIGHT 4
#define DOWNLOAD_BYTES 256
/* A burst may be so many seconds' worth of those: this part of the threshold, within limits. */
#define BURST_PARTS 30
#define SHORTEST_BURST_US JG_SECOND
#define LONGEST_BURST_US (20 * JG_SECOND)
/* The CPU time of a loop's turns needs some ticks to show. */
#define LEAST_TURNS_CPU_US (30 * JG_MILLISECOND)

/* A leaky bucket. Returns whether it overflows, which empties it. */
static bool overflows(const struct jg_watched_job *job, const struct jg_watched_process *process,
                      int64_t *level, int64_t amount, int64_t rate)
{
    const struct jg_watched_thread *main = jg_main_thread(process);
    int64_t gap_us = jg_clamp(main->now.time_us - main->before.time_us, 0, INT32_MAX);
    int64_t burst_us =
        jg_clamp(job->threshold_us / BURST_PARTS, SHORTEST_BURST_US, LONGEST_BURST_US);
    *level = jg_max(*level + amount - rate * gap_us / JG_SECOND, 0);
    bool does = *level > rate * burst_us / JG_SECOND;
    *level = does ? 0 : *level;
    return does;
}

static bool stays_in_wait(const struct jg_watched_thread *thread)
{
    return jg_wait_may_spin(thread->now.wait) && !thread->has_left_wait &&
           thread->now.loops == thread->before.loops;
}

bool jg_only_waits(const struct jg_watched_process *process, const struct jg_watched_thread *thread)
{
    /* NCCL and MPI have threads of their own that poll for as long as their caller waits. */
    return stays_in_wait(thread) || (process->is_python && !thread->python_address &&
                                     stays_in_wait(jg_main_thread(process)));
}

/* On a crowded machine, or on slow storage, even the hardest work may use little CPU time. */
static bool is_held_up(const struct jg_watched_thread *thread)
{
    const struct jg_thread_reading *before = &thread->before, *now = &thread->now;
    return now->state == before->state && (now->state == 'R'   ? now->wakes == before->wakes
                                           : now->state == 'D' ? now->wakes != before->wakes
                                                               : false);
}

static bool advances_loop(const struct jg_watched_thread *thread)
{
    return thread->before.stack && thread->now.stack && thread->now.loops != thread->before.loops;
}

static bool works_in_turns(struct jg_watched_thread *thread)
{
    thread->turn_cpu_us += thread->now.cpu_us - thread->before.cpu_us;
    thread->turn_wakes += thread->now.wakes - thread->before.wakes;
    if (thread->turn_cpu_us < LEAST_TURNS_CPU_US)
        return false;
    bool works = thread->turn_cpu_us >= thread->turn_wakes * JG_WORKING_TURN_US;
    thread->turn_cpu_us = thread->turn_wakes = 0;
    return works;
}

static bool shows_slight_progress(struct jg_watched_thread *thread)
{
    const struct jg_thread_reading *before = &thread->before, *now = &thread->now;
    bool has_woken = now->wakes != before->wakes;
    /* Only what it waited for ends a wait that has no time limit. */
    bool was_answered = has_woken && before->call.name && now->call.name &&
                        !before->call.is_timed && !now->call.is_timed;
    if (jg_wait_may_spin(now->wait))
        return !stays_in_wait(thread) || (was_answered && !thread->library.kind);
    return works_in_turns(thread) || was_answered || thread->has_moved || advances_loop(thread) ||
           now->io_bytes != before->io_bytes || now->major_faults != before->major_faults ||
           (has_woken && now->state == 'D');
}

bool jg_has_progressed(const struct jg_watched_job *job, struct jg_watched_process *process)
{
    if (process->listed.is_ours)
        return false;
    bool is_awaited = !jg_is_aside(process);
    bool has_progressed =
        (process->is_new && !process->is_left_out) ||
        (is_awaited && process->has_reaped && jg_has_woken(jg_main_thread(process)));
    int64_t cpu_us = process->unseen_cpu_us, io_bytes = 0;
    JG_EACH_WATCHED_THREAD (thread, process) {
        if (thread->is_ours)
            continue;
        io_bytes +=
            thread->now.io_bytes - thread->before.io_bytes +
            (WRITING_WEIGHT - 1) * (thread->now.written_bytes - thread->before.written_bytes);
        if (!jg_only_waits(process, thread)) {
            cpu_us += thread->now.cpu_us - thread->before.cpu_us;
            has_progressed |= is_held_up(thread);
        }
        enum jg_thread_role role = thread->ran_us == thread->now.time_us
                                       ? jg_role_of(job, process, thread)
                                       : JG_ROLE_ASIDE;
        /* A `for` loop has an end, so it is work unless the job plainly waits for something else.
         */
        has_progressed |= role == JG_ROLE_AWAITED
                              ? shows_slight_progress(thread)
                              : role == JG_ROLE_UNCLEAR && advances_loop(thread);
    }
    has_progressed |= overflows(job, process, &process->cpu_level_us, cpu_us, WORKING_CPU_US);
    has_progressed |= overflows(job, process, &process->io_level_bytes, io_bytes, WORKING_IO_BYTES);
    return has_progressed;
}

bool jg_has_transferred(const struct jg_watched_job *job, struct jg_watched_process *process)
{
    const struct jg_watched_thread *main = jg_main_thread(process);
    bool is_answered = process->received_bytes > 0 && !jg_is_aside(process) &&
                       !jg_wait_may_spin(main->now.wait) && jg_has_woken(main);
    int64_t bytes = process->is_go_between || process->is_monitor ? 0 : process->one_way_bytes;
    bool downloads = overflows(job, process, &process->download_level_bytes, bytes, DOWNLOAD_BYTES);
    bool is_bulk = overflows(job, process, &process->network_level_bytes, process->network_bytes,
                             WORKING_IO_BYTES);
    return is_answered || downloads || is_bulk;
}

bool jg_waits_out_of_sight(const struct jg_watched_job *job)
{
    bool has_stopped = false, has_waiting_rank = false;
    JG_EACH_WATCHED_PROCESS (process, job) {
        enum jg_wait_kind wait = jg_main_thread(process)->now.wait;
        if (jg_names_client(process->listed.name) || wait == JG_WAIT_ELSEWHERE ||
            (wait == JG_WAIT_PERSON && !process->is_left_out))
            return true;
        has_stopped |=
            process->listed.is_stopped && !process->listed.is_ours && !process->is_left_out;
        has_waiting_rank |=
            process->holds_waiting_rank && !process->listed.is_stopped && jg_wait_may_spin(wait);
    }
    return has_stopped && !has_waiting_rank;
}
