#include "recorder/alerts/episode.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

#define FIRST_CALM_US (5 * JG_SECOND)

enum {
    PROMPT_EPISODES = 2,
    CALM_DOUBLINGS = 10
};

/* A job that crosses the line at every step must stay clear ever longer, up to 85 minutes. */
static int64_t quiet_needed_us(const struct jg_episode *episode)
{
    int repeats = episode->count - PROMPT_EPISODES;
    return repeats > 0 ? FIRST_CALM_US << jg_min(repeats - 1, CALM_DOUBLINGS) : 0;
}

bool jg_episode_begins(struct jg_episode *episode, const struct jg_alert_context *judge,
                       struct jg_alert_condition condition)
{
    if (judge->settings->off[condition.rule])
        return false;
    if (!condition.ends)
        episode->troubled_us = judge->now_us;
    if (episode->active && condition.ends &&
        judge->now_us - episode->troubled_us >= quiet_needed_us(episode)) {
        episode->active = false;
        judge->sink.clear(judge->sink.context, condition.rule, condition.device);
    }
    bool turns_ours = episode->is_others && !condition.is_others;
    if ((episode->active && !turns_ours) || !condition.begins)
        return false;
    episode->count += !episode->active;
    episode->active = true;
    episode->rule = condition.rule;
    episode->device = condition.device;
    episode->is_others = condition.is_others;
    return true;
}

void jg_episode_raise(const struct jg_episode *episode, const struct jg_alert_context *judge,
                      const char *format, ...)
{
    enum jg_rule rule = episode->rule;
    struct jg_alert alert = {.time_us = judge->now_us, .spares_job = episode->is_others};
    jg_text_copy(alert.name, sizeof alert.name, jg_rules[rule].name);
    jg_text_copy(alert.level, sizeof alert.level, jg_rules[rule].level);
    jg_text_copy(alert.device, sizeof alert.device, episode->device);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(alert.message, sizeof alert.message, format, arguments);
    va_end(arguments);
    judge->sink.raise(judge->sink.context, rule, &alert);
}
