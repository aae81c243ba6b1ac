/* Follows a figure on its way up to a limit. A process is refused, and often gone, between two
 * readings, so its last steps must tell whether it got there. */
#pragma once

#include "recording/system_limits.h"

/* Zeroed, it has no reading. */
struct jg_climb {
    int64_t peak;
    int64_t read_us, rose_us, at_peak_us;
    int64_t rises[2], spans_us[2]; /* the latest first */
    bool has_reading, is_at_peak;
};

void jg_climb_take(struct jg_climb *climb, int64_t value, int64_t now_us);
/* The time to the next reading that would follow it to the limit, or INT64_MAX. */
int64_t jg_climb_wanted_gap_us(const struct jg_climb *climb, int64_t limit, int64_t now_us);
/* Starts a record of a climb that ended then. */
void jg_climb_describe(const struct jg_climb *climb, enum jg_system_limit which, int64_t limit,
                       int64_t end_us, struct jg_limit_record *record);
