/* Checks each frame for trouble: raises alerts, runs their actions, notices OOM kills, and writes
 * the flight recorder out when memory nears its limit. Not thread-safe. */
#pragma once

#include "base/budget.h"
#include "recorder/alerts/actions.h"
#include "recorder/alerts/engine.h"
#include "recorder/flight.h"
#include "recorder/kills.h"
#include "recorder/marks/marks.h"
#include "recorder/stacks/stacks.h"
#include "recorder/stall/watch.h"

/* A new high of memory is recorded if it passes the last by this part: half a percent, which is the
 * tolerance of the estimate. */
#define JG_NEW_HIGH_PARTS 200

/* Zero it, and set the first seven. */
struct jg_health {
    const struct jg_plan *plan;
    struct jg_tree *tree;     /* or NULL */
    struct jg_stacks *stacks; /* or NULL */
    struct jg_marks *marks;
    struct jg_frame *frame;
    struct jg_writer *writer;
    struct jg_buffer *warnings; /* for the user: strings, each followed by a NUL */

    bool is_suspended;    /* the job: keep these two up to date */
    int64_t suspended_us; /* so far */

    bool in_trouble; /* in this tick */
    bool was_written;
    int64_t checked_suspended_us;
    enum jg_stack_urgency stack_urgency;
    int64_t used_kib, used_at_us, highest_kib;
    double seconds_to_limit;
    int64_t listed_kib, listed_at_us;
    int64_t written_bytes;
    struct jg_budget detail_bytes;
    struct jg_buffer payload;
    struct jg_alert_engine engine;
    struct jg_stall_watch *stalls; /* or NULL */
    struct jg_actions actions;
    struct jg_kills kills;
    struct jg_flight flight;
};

/* After the marks have been opened. */
void jg_health_open(struct jg_health *health);
/* Call after the collectors. Returns whether the frame must be written at once. `last` says that
 * the job has ended, when no alert can help it any more. */
bool jg_health_check(struct jg_health *health, bool last);
/* Whether the kernel may kill a process before the next readings. */
bool jg_health_is_at_brink(const struct jg_health *health);
/* The longest time to the next sample that the headroom allows. */
int64_t jg_health_wanted_us(const struct jg_health *health);
void jg_health_close(struct jg_health *health);
