/* The latest alerts and the totals of phases, which Prometheus gets as metrics. They are bounded,
 * so that a collector can keep them for thousands of recordings. Zeroed, it is empty. */
#pragma once

#include "recording/phases.h"

struct jg_latest_alert {
    char name[32];
    char level[16];
    int64_t time_us;
};

struct jg_phase_total {
    char name[JG_PHASE_TEXT_BYTES];
    int64_t count, wall_ns;
};

struct jg_event_metrics {
    struct jg_buffer alerts; /* of struct jg_latest_alert */
    struct jg_buffer phases; /* of struct jg_phase_total */
};

/* Ignores records of other types. */
void jg_event_metrics_add(struct jg_event_metrics *event_metrics, const struct jg_record *record);
void jg_event_metrics_free(struct jg_event_metrics *event_metrics);
