#include "recorder/allocation.h"

#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/launchers/beside.h"

#define SQUEUE_PATIENCE_US (120 * JG_SECOND)
/* Once the job has ended. The watcher waits 1.4 s for the summary, and SIGKILL may be near. */
#define LONGEST_WAIT_FOR_WHY_MS 600

enum {
    /* Gang scheduling may suspend a job every minute for a month. So the deadline is written again
     * only when it has moved by this part of all its moves, and at a signal or the end. */
    POSTPONEMENT_PARTS = 20
};

static void write_allocation(struct jg_allocation_log *log)
{
    log->unwritten_us = 0;
    jg_writer_add_fields(log->writer, JG_RECORD_ALLOCATION, jg_allocation_fields,
                         &log->plan->resources.allocation);
}

void jg_allocation_log_open(struct jg_allocation_log *log)
{
    struct jg_plan *plan = log->plan;
    /* A program that starts us hands on its environment as it is now, which /proc does not show. */
    jg_resources_find(&plan->resources,
                      strcmp(plan->start.mode, "attach") == 0 ? plan->target.main_pid : 0,
                      &plan->settings->limits);
    plan->target.resources = &plan->resources;
    write_allocation(log);
    JG_EACH_STRING (complaint, &plan->resources.environment.complaints) {
        char variable[sizeof log->notes->topics[0]];
        snprintf(variable, sizeof variable, "%.*s", (int)strcspn(complaint, " "), complaint);
        jg_notes_add(log->notes, variable, complaint);
    }
}

static void warn_if_no_time_limit(const struct jg_allocation_log *log)
{
    const struct jg_alert_settings *alerts = &log->plan->settings->alerts;
    for (int i = 0; i < alerts->action_count; i++) {
        if (alerts->actions[i].rule == JG_TIME_LIMIT)
            jg_notes_warn(
                log->notes, "time limit",
                "No time limit is known, so --on time-limit cannot act: give --time-limit.");
    }
}

void jg_allocation_log_postpone(struct jg_allocation_log *log, int64_t by_us)
{
    struct jg_allocation *allocation = &log->plan->resources.allocation;
    if (!jg_known(allocation->ends_unix_us))
        return;
    allocation->ends_unix_us += by_us;
    log->postponed_us += by_us;
    log->unwritten_us += by_us;
    if (log->unwritten_us > log->postponed_us / POSTPONEMENT_PARTS)
        write_allocation(log);
}

void jg_allocation_log_write_stop(const struct jg_allocation_log *log, int64_t time_us,
                                  enum jg_stop_reason reason)
{
    struct jg_stop_record stop = {.time_us = time_us};
    jg_text_copy(stop.reason, sizeof stop.reason, jg_stop_reason_names[reason]);
    if (reason != JG_STOP_UNEXPLAINED)
        jg_writer_add_fields(log->writer, JG_RECORD_STOP, jg_stop_record_fields, &stop);
}

void jg_allocation_log_take_signal(struct jg_allocation_log *log, const struct jg_signal *signal)
{
    if (log->unwritten_us > 0)
        write_allocation(log);
    if (signal->signal == SIGTERM && log->asked_why_us == 0 && !log->plan->settings->only_measures)
        log->asked_why_us = jg_max(signal->time_us, 1);
}

static void poll_why(struct jg_allocation_log *log, int timeout_ms)
{
    /* Not at the signal itself, whose record must reach the file before any SIGKILL. */
    if (log->why.give_up_at_us == 0)
        jg_squeue_ask_why(&log->why, &log->plan->resources, SQUEUE_PATIENCE_US);
    jg_allocation_log_write_stop(log, log->asked_why_us,
                                 jg_squeue_poll_why(&log->why, &log->plan->resources, timeout_ms));
}

bool jg_allocation_log_is_asking(const struct jg_allocation_log *log)
{
    return log->asked_why_us > 0 && (log->why.give_up_at_us == 0 || log->why.pid != 0);
}

void jg_allocation_log_await_answer(struct jg_allocation_log *log)
{
    poll_why(log, LONGEST_WAIT_FOR_WHY_MS);
    jg_squeue_stop(&log->why);
}

void jg_allocation_log_update(struct jg_allocation_log *log, bool is_last)
{
    struct jg_resources *resources = &log->plan->resources;
    if (log->plan->settings->only_measures)
        return;
    if (is_last && log->unwritten_us > 0)
        write_allocation(log);
    if (!is_last && jg_allocation_log_is_asking(log))
        poll_why(log, 0);
    bool is_first = !is_last && log->squeue.give_up_at_us == 0;
    if ((is_first || is_last) && jg_find_launches_beside(resources, &log->plan->target))
        write_allocation(log);
    if (is_first)
        jg_squeue_start(&log->squeue, resources, SQUEUE_PATIENCE_US);
    if (!is_first && log->squeue.pid == 0)
        return;
    if (jg_squeue_poll(&log->squeue, &resources->allocation, 0))
        write_allocation(log);
    if (log->squeue.pid == 0 && !jg_known(resources->allocation.ends_unix_us))
        warn_if_no_time_limit(log);
    if (is_last)
        jg_squeue_stop(&log->squeue);
}

void jg_allocation_log_close(struct jg_allocation_log *log)
{
    jg_squeue_stop(&log->squeue);
    jg_squeue_stop(&log->why);
    jg_resources_free(&log->plan->resources);
}
