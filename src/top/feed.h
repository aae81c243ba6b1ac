/* A thread that reads the job and makes snapshots of it, so that keys are answered while a large
 * recording loads or its filesystem hangs. A process has one such thread. */
#pragma once

#include "top/snapshot/snapshot.h"

/* Returns a descriptor that can be read while a new snapshot waits, or an error. A NULL path is the
 * default folder. */
int jg_feed_start(const char *path, int64_t interval_us, struct jg_error *error);
/* The newest snapshot, which the caller frees, or NULL if it has been taken. */
struct jg_snapshot *jg_feed_take(void);
void jg_feed_wish(struct jg_wish wish);
/* Does not wait for a thread that is stuck. */
void jg_feed_stop(void);
