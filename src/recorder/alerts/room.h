/* The rule for a filesystem or a quota that is about to fill. */
#pragma once

#include "recorder/alerts/episode.h"
#include "recording/series.h"

/* Zeroed, it is ready. The owner frees `watches`. */
struct jg_room_watch {
    int known_series, written_series;
    struct jg_buffer watches;
};

/* The frame must stay where it is. */
void jg_room_judge(struct jg_room_watch *room, const struct jg_alert_context *judge,
                   const struct jg_frame *frame);
/* Forgets its episodes. */
void jg_room_rearm(struct jg_room_watch *room);
