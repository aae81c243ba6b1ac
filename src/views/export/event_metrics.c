#include "views/export/event_metrics.h"

#include "base/text.h"
#include "recording/records.h"

enum {
    MOST_ALERTS = 32,
    MOST_PHASES = 32
};

static void keep_alert(struct jg_buffer *alerts, struct jg_cursor payload)
{
    struct jg_alert alert;
    jg_fields_get(payload, jg_alert_fields, &alert);
    struct jg_latest_alert latest = {.time_us = alert.time_us};
    jg_text_copy(latest.name, sizeof latest.name, alert.name);
    jg_text_copy(latest.level, sizeof latest.level, alert.level);
    JG_EACH_ITEM (other, alerts, struct jg_latest_alert) {
        if (strcmp(other->name, latest.name) == 0 && strcmp(other->level, latest.level) == 0) {
            *other = latest;
            return;
        }
    }
    if (alerts->size < MOST_ALERTS * sizeof latest)
        jg_buffer_add(alerts, &latest, sizeof latest);
}

static void keep_phase(struct jg_buffer *phases, const struct jg_phase_row *row)
{
    struct jg_phase_total total = {.count = row->count, .wall_ns = row->wall_ns};
    jg_text_copy(total.name, sizeof total.name, row->name);
    JG_EACH_ITEM (other, phases, struct jg_phase_total) {
        if (strcmp(other->name, total.name) == 0) {
            *other = total;
            return;
        }
    }
    if (total.name[0] && phases->size < MOST_PHASES * sizeof total)
        jg_buffer_add(phases, &total, sizeof total);
}

void jg_event_metrics_add(struct jg_event_metrics *event_metrics, const struct jg_record *record)
{
    struct jg_cursor payload = record->payload;
    if (record->type == JG_RECORD_ALERT)
        keep_alert(&event_metrics->alerts, payload);
    if (record->type != JG_RECORD_PHASES)
        return;
    jg_get_signed(&payload); /* the counts of dropped spans and of lost phases */
    jg_get_signed(&payload);
    for (struct jg_phase_row row; jg_cursor_has_more(&payload) && jg_phase_row_get(&payload, &row);)
        keep_phase(&event_metrics->phases, &row);
}

void jg_event_metrics_free(struct jg_event_metrics *event_metrics)
{
    jg_buffer_free(&event_metrics->alerts);
    jg_buffer_free(&event_metrics->phases);
}
