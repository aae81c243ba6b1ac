/* The sampler's side of the watch for stalls. It has a thread look at the job now and then, raises
 * the alert, and writes what the threads were doing. No call waits for a look. Each takes NULL, for
 * no watch. */
#pragma once

#include "recorder/alerts/episode.h"
#include "recorder/marks/marks.h"

struct jg_stall_watch;

/* NULL if the job's processes cannot be read. The marks have all else that it needs. */
struct jg_stall_watch *jg_stall_watch_open(const struct jg_marks *marks);
/* Call after the collectors. */
void jg_stall_watch_update(struct jg_stall_watch *watch, struct jg_episode *episode,
                           const struct jg_alert_context *judge, bool was_suspended);
/* The longest time to the next such call that the threshold allows. */
int64_t jg_stall_watch_gap_us(const struct jg_stall_watch *watch);
/* Whether one is needed now. */
bool jg_stall_watch_is_due(const struct jg_stall_watch *watch, int64_t now_us);
/* Call when the job has ended. */
void jg_stall_watch_finish(struct jg_stall_watch *watch);
/* This waits for a look that is under way. */
void jg_stall_watch_close(struct jg_stall_watch *watch);
