#include "recorder/allocation.h"

#include <stdio.h>

#include "base/clock.h"
#include "collect/launchers/beside.h"

#define SQUEUE_PATIENCE_US (120 * JG_SECOND)

static void write_allocation(const struct jg_allocation_log *log)
{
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

void jg_allocation_log_update(struct jg_allocation_log *log, bool is_last)
{
    struct jg_resources *resources = &log->plan->resources;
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
    jg_resources_free(&log->plan->resources);
}
