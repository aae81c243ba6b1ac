/* Evaluates every alert rule on each frame. Not thread-safe. */
#pragma once

#include "recorder/alerts/episode.h"
#include "recorder/alerts/room.h"
#include "recorder/alerts/thrashing.h"
#include "recording/series.h"

/* Counters at the start of a window, for the rules that judge rates. */
struct jg_rate_window {
    int64_t from_us;
    int64_t periods, throttled_periods;
    int64_t own_cpu_us, group_cpu_us;
};

/* Zero it, and set `judge` and `started_unix_us`. */
struct jg_alert_engine {
    struct jg_alert_context judge;
    int64_t started_unix_us;
    int64_t suspended_us; /* so far. The rules go by run time, which leaves that out */
    int known_series;
    struct jg_buffer pools;
    struct jg_rate_window window;
    struct jg_thrashing_watch thrashing;
    struct jg_room_watch room;
    struct jg_episode episodes[JG_RULES];
};

/* The frame must stay where it is. */
void jg_alert_engine_judge(struct jg_alert_engine *engine, const struct jg_frame *frame);
/* Forgets the episodes of a rule whose threshold has changed. */
void jg_alert_engine_rearm(struct jg_alert_engine *engine, enum jg_rule rule);
void jg_alert_engine_free(struct jg_alert_engine *engine);
