/* A recording as a row for each window of time, which experiment trackers get as series. The rows
 * are the same whether it is read as it grows or afterwards. Not thread-safe. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

struct jg_windows;

/* NULL if there is no memory. */
struct jg_windows *jg_windows_new(void);
void jg_windows_free(struct jg_windows *windows);

/* Takes the recording's next bytes, and appends a line of JSON for each window that they complete
 * and for each of the job's events. With `ends_window`, also for the window that is still open. */
int jg_windows_feed(struct jg_windows *windows, const void *bytes, size_t size, bool ends_window,
                    struct jg_buffer *lines, struct jg_error *error);
/* The time of the latest sample since the start, or -1. */
int64_t jg_windows_latest_us(const struct jg_windows *windows);
