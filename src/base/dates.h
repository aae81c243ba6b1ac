/* Points in time, as people type them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Reads 2027-01-31, "2027-01-31 14:00", 14:00, today or yesterday, in local time unless Z or an
 * offset follows; a time ago such as 2d, "3 hours ago" or now-7days; or seconds since 1970. */
int jg_parse_date(const char *text, int64_t *unix_us, struct jg_error *error);
