/* The alerts that exist, and what the user asked of them. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum jg_rule {
    JG_MEMORY_WARNING,
    JG_MEMORY_CRITICAL,
    JG_MEMORY_FORECAST,
    JG_MEMORY_JUMP,
    JG_MEMORY_GROWTH,
    JG_FRAGMENTATION,
    JG_THRASHING,
    JG_CPU_THROTTLED,
    JG_TIME_LIMIT,
    JG_GPU_IDLE,
    JG_STALLED,
    JG_DISK_FULL,
    JG_RULES
};

enum jg_threshold_unit {
    JG_IN_PERCENT,
    JG_IN_SECONDS,
    JG_IN_BYTES,
    JG_PER_SECOND
};

struct jg_rule_info {
    const char *name;
    const char *level;
    enum jg_threshold_unit unit;
    double threshold; /* NAN where it depends on the limit */
};
extern const struct jg_rule_info jg_rules[];

enum jg_action_kind {
    JG_ACTION_SIGNAL,
    JG_ACTION_EXEC,
    JG_ACTION_STOP
};

struct jg_action {
    enum jg_rule rule;
    enum jg_action_kind kind;
    int signal;
    const char *command; /* borrowed */
};

enum {
    JG_MOST_ACTIONS = 32
};

struct jg_alert_settings {
    double thresholds[JG_RULES];
    bool off[JG_RULES];
    struct jg_action actions[JG_MOST_ACTIONS];
    int action_count;
};

void jg_alert_settings_init(struct jg_alert_settings *settings);
/* Reads ALERT=VALUE or ALERT=off, and returns the rule. */
int jg_alert_settings_set(struct jg_alert_settings *settings, const char *text,
                          struct jg_error *error);
/* Reads ALERT=signal:NAME, ALERT=exec:COMMAND or ALERT=stop, and borrows the text. */
int jg_alert_settings_add_action(struct jg_alert_settings *settings, const char *text,
                                 struct jg_error *error);
