/* Cuts a recording's time into windows, each of which becomes one point of a chart. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

enum {
    JG_MOST_KEY_TIMES = 3
};

/* Windows narrow towards each of these times, since what led up to them explains the most. */
struct jg_key_times {
    size_t count;
    int64_t times_us[JG_MOST_KEY_TIMES]; /* in any order */
};

struct jg_window {
    int64_t end_us;
    int64_t last_us; /* of the samples in it; JG_UNKNOWN while there is none */
};

/* Appends about `count` of struct jg_window, and at least one. */
void jg_windows_cut(struct jg_buffer *windows, int64_t span_us, int64_t count,
                    const struct jg_key_times *key_times);
/* The index of the window that holds this time. The last window holds all later times. */
size_t jg_windows_find(const struct jg_buffer *windows, int64_t time_us);
