#include "views/page/windows.h"

#include "base/clock.h"
#include "base/number.h"

#define FINEST_US (100 * JG_MILLISECOND)

enum {
    SHARES = 5,          /* the approach to each key time gets a fifth of the windows */
    NARROWING_STEPS = 11 /* from an hour down to FINEST_US, each by a factor of e */
};

static int64_t time_to_next(const struct jg_key_times *key_times, int64_t time_us)
{
    int64_t nearest_us = INT64_MAX;
    for (size_t i = 0; i < key_times->count; i++) {
        if (key_times->times_us[i] > time_us)
            nearest_us = jg_min(nearest_us, key_times->times_us[i] - time_us);
    }
    return nearest_us;
}

void jg_windows_cut(struct jg_buffer *windows, int64_t span_us, int64_t count,
                    const struct jg_key_times *key_times)
{
    /* A window takes one of so many parts of the time that is left before the next key time. */
    int64_t parts = jg_max(count / (SHARES * NARROWING_STEPS), 2);
    int64_t even_count = jg_max(count - count * (int64_t)key_times->count / SHARES, 1);
    int64_t widest_us = span_us / even_count + 1;
    int64_t time_us = 0;
    do {
        time_us += jg_min(widest_us, jg_max(time_to_next(key_times, time_us) / parts, FINEST_US));
        jg_buffer_add(windows, &(struct jg_window){time_us, JG_UNKNOWN}, sizeof(struct jg_window));
    } while (time_us < span_us);
}

size_t jg_windows_find(const struct jg_buffer *windows, int64_t time_us)
{
    size_t low = 0, high = JG_ITEM_COUNT(windows, struct jg_window) - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (JG_ITEMS(windows, struct jg_window)[middle].end_us < time_us)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
