/* Writes what is known of the stacks into the recording, less often as the job grows old, so that
 * a month of them takes 25 MiB at most. */
#pragma once

#include "base/budget.h"
#include "recorder/stacks/state.h"

enum jg_stack_urgency {
    JG_STACKS_IF_DUE,
    JG_STACKS_IN_TROUBLE, /* memory is near its limit, or an alert has come */
    JG_STACKS_NOW,        /* we may be killed next, or someone waits for them */
    JG_STACKS_LAST,
};

struct jg_stack_log {
    struct jg_stack_encoder encoder;
    struct jg_buffer payload, rows;
    int64_t window_us, window_due_us;
    int64_t ranks_due_us;
    int64_t latest_us, latest_due_us;
    int64_t peak_changes, peak_kib, peak_due_us;
    struct jg_budget urgent_bytes;
};

void jg_stack_log_open(struct jg_stack_log *log, const struct jg_stack_state *state,
                       struct jg_writer *writer);
/* Forgets the processes whose ends it has written. */
void jg_stack_log_write(struct jg_stack_log *log, struct jg_stack_state *state, int64_t now_us,
                        enum jg_stack_urgency urgency);
/* Defines a stack for another record, and returns its number; or 0 if there is no room. */
int64_t jg_stack_log_define(struct jg_stack_log *log, jg_stack stack, int64_t now_us);
void jg_stack_log_close(struct jg_stack_log *log);
