/* The alert for a job that more memory would speed up. base/thrashing.h has the rule. */
#pragma once

#include "base/thrashing.h"
#include "recorder/alerts/episode.h"
#include "recording/series.h"

/* Zeroed, it is ready. */
struct jg_thrashing_watch {
    struct jg_paging before; /* with totals in the place of rates */
    int64_t from_us, sampled_us;
    double blocked_seconds; /* in the open window */
    int windows;            /* in a row in which the job thrashed */
};

/* Call for each frame. Returns whether a window has ended, and then jg_thrashing_judge() is due. */
bool jg_thrashing_follow(struct jg_thrashing_watch *watch, const struct jg_alert_context *judge,
                         const struct jg_frame *frame);
void jg_thrashing_judge(struct jg_thrashing_watch *watch, struct jg_episode *episode,
                        const struct jg_alert_context *judge, const struct jg_frame *frame,
                        bool others_fill_memory);
