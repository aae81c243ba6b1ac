/* The rule for a GPU that the job holds and hardly uses. */
#pragma once

#include "recorder/alerts/episode.h"

enum {
    JG_IDLE_CELLS = 20
};

/* A window that slides a cell at a time. Zeroed, it is empty. */
struct jg_idle_watch {
    struct {
        double busy_seconds, seconds;
    } cells[JG_IDLE_CELLS + 1]; /* the first is still open */
    int64_t judged_us;
    struct jg_episode episode;
};

/* `busy` is a fraction, or NAN. */
void jg_idle_judge(struct jg_idle_watch *watch, const struct jg_alert_context *judge,
                   const char *device, double busy);
