/* An alert is raised once when its condition begins, and again only after that has clearly ended.
 */
#ifndef JG_RECORDER_ALERTS_EPISODE_H
#define JG_RECORDER_ALERTS_EPISODE_H

#include "recorder/alerts/rules.h"
#include "recording/records.h"

struct jg_alert_sink {
    void *context;
    void (*raise)(void *context, enum jg_rule rule, const struct jg_alert *alert);
    void (*clear)(void *context, enum jg_rule rule, const char *device);
};

/* What every rule is judged with. */
struct jg_judge {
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

struct jg_evidence {
    enum jg_rule rule;
    const char *device;
    bool begins;
    bool ends;      /* between the two lies the hysteresis */
    bool is_others; /* the job is not shown to be the main cause */
};

/* Returns whether an episode begins, or turns from others' doing into the job's. Then the caller
 * raises it. */
bool jg_episode_begins(struct jg_episode *episode, const struct jg_judge *judge,
                       struct jg_evidence evidence);
void jg_episode_raise(const struct jg_episode *episode, const struct jg_judge *judge,
                      const char *format, ...) JG_PRINTF(3);

#endif
