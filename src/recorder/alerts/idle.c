#include "recorder/alerts/idle.h"

#include "base/clock.h"
#include "base/units.h"

#define IDLE_BELOW 0.05

void jg_idle_judge(struct jg_idle_watch *watch, const struct jg_alert_context *judge,
                   const char *device, double busy)
{
    double window = judge->settings->thresholds[JG_GPU_IDLE];
    double step = watch->judged_us ? jg_seconds(judge->now_us - watch->judged_us) : 0;
    watch->judged_us = judge->now_us;
    /* A GPU that we cannot see is not idle, and nobody's job is stopped for it. */
    if (isnan(busy)) {
        memset(watch->cells, 0, sizeof watch->cells);
        return;
    }
    if (watch->cells[0].seconds >= window / JG_IDLE_CELLS) {
        memmove(watch->cells + 1, watch->cells, JG_IDLE_CELLS * sizeof watch->cells[0]);
        memset(watch->cells, 0, sizeof watch->cells[0]);
    }
    watch->cells[0].busy_seconds += busy * step;
    watch->cells[0].seconds += step;

    double busy_seconds = 0;
    double seconds = 0;
    for (int i = 0; i <= JG_IDLE_CELLS && seconds < window; i++) {
        busy_seconds += watch->cells[i].busy_seconds;
        seconds += watch->cells[i].seconds;
    }
    bool is_idle = seconds >= window && busy_seconds < IDLE_BELOW * seconds;
    bool is_busy = busy_seconds > 2 * IDLE_BELOW * seconds;
    struct jg_alert_condition condition = {JG_GPU_IDLE, device, is_idle, is_busy, false};
    if (jg_episode_begins(&watch->episode, judge, condition))
        jg_episode_raise(&watch->episode, judge, "The job kept %s busy for %.1f%% of the last %s.",
                         device, 100 * busy_seconds / seconds, jg_format_duration(window).text);
}
