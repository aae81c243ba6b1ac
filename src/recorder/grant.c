#include "recorder/grant.h"

#include <stdio.h>

#include "base/clock.h"

#define SQUEUE_PATIENCE_US (120 * JG_SECOND)

static void write_allocation(const struct jg_grant *grant)
{
    jg_writer_add_fields(grant->writer, JG_RECORD_ALLOCATION, jg_allocation_fields,
                         &grant->plan->setting.allocation);
}

void jg_grant_open(struct jg_grant *grant)
{
    struct jg_plan *plan = grant->plan;
    /* A program that starts us hands on its environment as it is now, which /proc does not show. */
    jg_setting_find(&plan->setting,
                    strcmp(plan->start.mode, "attach") == 0 ? plan->target.main_pid : 0,
                    &plan->settings->limits);
    plan->target.setting = &plan->setting;
    write_allocation(grant);
    JG_EACH_STRING (complaint, &plan->setting.environment.complaints) {
        char variable[sizeof grant->notes->topics[0]];
        snprintf(variable, sizeof variable, "%.*s", (int)strcspn(complaint, " "), complaint);
        jg_notes_add(grant->notes, variable, complaint);
    }
}

static void warn_of_idle_actions(const struct jg_grant *grant)
{
    const struct jg_alert_settings *alerts = &grant->plan->settings->alerts;
    for (int i = 0; i < alerts->action_count; i++) {
        if (alerts->actions[i].rule == JG_TIME_LIMIT)
            jg_notes_warn(
                grant->notes, "time limit",
                "No time limit is known, so --on time-limit cannot act: give --time-limit.");
    }
}

void jg_grant_follow(struct jg_grant *grant, bool is_last)
{
    struct jg_setting *setting = &grant->plan->setting;
    bool is_first = !is_last && grant->squeue.give_up_at_us == 0;
    if (is_first)
        jg_squeue_start(&grant->squeue, setting, SQUEUE_PATIENCE_US);
    if (!is_first && grant->squeue.pid == 0)
        return;
    if (jg_squeue_poll(&grant->squeue, &setting->allocation, 0))
        write_allocation(grant);
    if (grant->squeue.pid == 0 && !jg_known(setting->allocation.ends_unix_us))
        warn_of_idle_actions(grant);
    if (is_last)
        jg_squeue_stop(&grant->squeue);
}

void jg_grant_close(struct jg_grant *grant)
{
    jg_squeue_stop(&grant->squeue);
    jg_setting_free(&grant->plan->setting);
}
