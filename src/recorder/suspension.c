#include "recorder/suspension.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "collect/tree/stops.h"

/* Anything shorter is lost among late ticks, or is a debugger or a CPU limiter at work. */
#define SHORTEST_US (250 * JG_MILLISECOND)
/* For the recorder's other thread to tell of its EINTR, if this one was busy at that moment. */
#define OTHER_THREAD_US (2 * JG_MILLISECOND)

enum {
    /* The processes that sleep beside a stopped one may use this part of a core. */
    IDLE_PARTS = 20
};

void jg_suspensions_open(struct jg_suspensions *suspensions)
{
    suspensions->cpu_series = jg_frame_find(suspensions->frame, JG_CPU_TIME, JG_TREE);
    suspensions->threads_series = jg_frame_find(suspensions->frame, JG_THREADS, JG_TREE);
    suspensions->cpu_us = jg_or(jg_frame_get(suspensions->frame, suspensions->cpu_series), 0);
}

bool jg_suspensions_is_late(const struct jg_suspensions *suspensions, int64_t now_us,
                            int64_t period_us)
{
    return now_us - suspensions->ticked_us > period_us + SHORTEST_US;
}

static bool take_own_sigcont(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCONT);
    return sigtimedwait(&set, NULL, &(struct timespec){0}) == SIGCONT;
}

/* It is still stopped, or has yet to take its SIGCONT, or has taken it. */
static bool was_watcher_stopped(const struct jg_plan *plan, int64_t gap_us)
{
    static const char key[] = "\nShdPnd:";
    JG_AUTO_BUFFER text = {0};
    jg_read_path(&text, "%s/proc/%d/status", jg_process_root(), plan->target.watcher_pid);
    const char *status = jg_buffer_text(&text), *pending = strstr(status, key);
    return strstr(status, "\nState:\tT") ||
           (pending && strtoull(pending + strlen(key), NULL, 16) >> (SIGCONT - 1) & 1) ||
           atomic_load(plan->watcher_continued_us) > jg_now_us() - gap_us;
}

/* Whether the job was suspended with us, in the gap before a late tick. */
static bool was_all_suspended(struct jg_suspensions *suspensions, int64_t now_us, int64_t period_us,
                              int64_t used_us)
{
    const struct jg_plan *plan = suspensions->log->plan;
    int64_t due_us = suspensions->ticked_us + period_us + SHORTEST_US;
    if (atomic_load(&suspensions->interrupted_us) < due_us)
        usleep(OTHER_THREAD_US);
    if (atomic_load(&suspensions->interrupted_us) < due_us)
        return false;
    bool was_signalled = take_own_sigcont();
    int64_t threads = jg_or(jg_frame_get(suspensions->frame, suspensions->threads_series), 1);
    int64_t awake_us = due_us - suspensions->cpu_read_us;
    if (used_us > awake_us * jg_clamp(threads, 1, jg_max(plan->start.host_cpus, 1)))
        return false;
    /* A freezer takes the whole cgroup, but a SIGSTOP may have been for the recorder alone. Even a
     * process that sleeps must run for a moment to be stopped. */
    if (!was_signalled || suspensions->is_suspended)
        return true;
    if (plan->watcher_continued_us && !plan->target.attached &&
        !was_watcher_stopped(plan, now_us - suspensions->ticked_us))
        return false;
    return used_us > 0 || plan->resources.allocation.scheduler[0];
}

static void write_record(const struct jg_suspensions *suspensions, int64_t to_us)
{
    jg_writer_add_fields(suspensions->log->writer, JG_RECORD_SUSPENSION, jg_suspension_fields,
                         &(struct jg_suspension){suspensions->from_us, to_us});
}

static void begin(struct jg_suspensions *suspensions, int64_t from_us)
{
    if (suspensions->is_suspended)
        return;
    suspensions->is_suspended = true;
    suspensions->is_written = suspensions->includes_us = false;
    suspensions->from_us = jg_max(from_us, suspensions->ended_us);
}

static void end(struct jg_suspensions *suspensions, int64_t to_us)
{
    int64_t length_us = to_us - suspensions->from_us;
    suspensions->is_suspended = false;
    suspensions->ended_us = to_us;
    if (length_us < SHORTEST_US && !suspensions->is_written)
        return;
    write_record(suspensions, to_us);
    suspensions->total_us += length_us;
    /* A scheduler's clock stands still only if it has suspended the job itself, and us with it. */
    if (suspensions->includes_us ||
        suspensions->log->plan->resources.allocation.time_kind == JG_LIMIT_GIVEN)
        jg_allocation_log_postpone(suspensions->log, length_us);
}

/* A process in a frozen cgroup seems to sleep. So look once, whenever the job has fallen still. */
static void look_for_freezer(struct jg_suspensions *suspensions, int64_t now_us, int64_t used_us)
{
    if (used_us > 0) {
        suspensions->ran_us = now_us;
        suspensions->has_looked_at_cgroup = false;
    }
    bool is_due = !suspensions->has_looked_at_cgroup &&
                  suspensions->frame->time_us - suspensions->ran_us >= SHORTEST_US;
    if (!is_due && !suspensions->is_frozen)
        return;
    suspensions->has_looked_at_cgroup = is_due || suspensions->has_looked_at_cgroup;
    suspensions->is_frozen = jg_process_is_frozen(suspensions->log->plan->target.main_pid);
    if (suspensions->is_frozen)
        begin(suspensions, suspensions->ran_us);
}

void jg_suspensions_follow(struct jg_suspensions *suspensions, int64_t now_us, int64_t period_us)
{
    const struct jg_frame *frame = suspensions->frame;
    if (!suspensions->tree)
        return;
    int64_t used_us = jg_or(jg_frame_get(frame, suspensions->cpu_series), 0) - suspensions->cpu_us;
    bool was_all = jg_suspensions_is_late(suspensions, now_us, period_us) &&
                   was_all_suspended(suspensions, now_us, period_us, used_us);
    if (was_all) {
        begin(suspensions, suspensions->ticked_us + period_us / 2);
        suspensions->includes_us = true;
    }
    look_for_freezer(suspensions, now_us, used_us);
    bool is_held =
        !frame->is_last && (suspensions->is_frozen || jg_tree_is_stopped(suspensions->tree));
    bool has_worked = !was_all && used_us > (now_us - suspensions->cpu_read_us) / IDLE_PARTS;
    /* Of a gap that the recorder missed, nothing is known. */
    if (suspensions->is_suspended && (!is_held || has_worked))
        end(suspensions, was_all ? now_us : jg_min(now_us, suspensions->ticked_us + period_us));
    if (is_held)
        begin(suspensions, now_us);
    if (is_held && !suspensions->is_written && now_us - suspensions->from_us >= SHORTEST_US) {
        write_record(suspensions, JG_UNKNOWN);
        suspensions->is_written = true;
    }
    suspensions->ticked_us = now_us;
    suspensions->cpu_us += used_us;
    suspensions->cpu_read_us = frame->time_us;
}
