/* Alert deduplication. An episode lasts from when a rule's condition begins until it has clearly
 * ended, and raises one alert. */
#pragma once

#include "recorder/alerts/rules.h"
#include "recording/records.h"

struct jg_alert_sink {
    void *context;
    void (*raise)(void *context, enum jg_rule rule, const struct jg_alert *alert);
    void (*clear)(void *context, enum jg_rule rule, const char *device);
};

/* What every rule is judged with. */
struct jg_alert_context {
    const struct jg_alert_settings *settings;
    const struct jg_allocation *allocation;
    struct jg_alert_sink sink;
    int64_t now_us;
};

/* Zeroed, none has begun. */
struct jg_episode {
    enum jg_rule rule;
    const char *device;
    bool active;
    int count;
    bool is_others;      /* it was raised for what others did, and no action has hit the job */
    int64_t troubled_us; /* when the condition last had not clearly ended */
};

struct jg_alert_condition {
    enum jg_rule rule;
    const char *device;
    bool begins;
    bool ends;      /* between the two lies the hysteresis */
    bool is_others; /* the job is not shown to be the main cause */
};

/* Returns whether to raise an alert: an episode begins, or the job becomes its cause. */
bool jg_episode_begins(struct jg_episode *episode, const struct jg_alert_context *judge,
                       struct jg_alert_condition condition);
void jg_episode_raise(const struct jg_episode *episode, const struct jg_alert_context *judge,
                      const char *format, ...) JG_PRINTF(3);
