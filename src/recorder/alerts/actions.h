/* Runs the actions of --on when an alert is raised: a signal, a command, or stopping the job. */
#pragma once

#include "collect/tree/tree.h"
#include "recorder/plan.h"

/* Zero it, and set the first three. */
struct jg_actions {
    const struct jg_plan *plan;
    const struct jg_tree *tree; /* or NULL */
    struct jg_buffer *warnings; /* for the user: strings, each followed by a NUL */

    int64_t kill_at_us;        /* 0 unless the job is being stopped */
    struct jg_buffer commands; /* that are running */
    struct jg_buffer claims;
};

/* Fills in `alert->actions`. `shared_as` names what the alert is about for all the recorders of
 * this host, which then run a command once between them; or it is NULL. */
void jg_actions_take(struct jg_actions *actions, enum jg_rule rule, struct jg_alert *alert,
                     const struct jg_frame *frame, const char *shared_as);
void jg_actions_end_episode(struct jg_actions *actions, enum jg_rule rule, const char *device);
/* Gives a job that is being stopped its time to end, after it was suspended for so long. */
void jg_actions_postpone(struct jg_actions *actions, int64_t by_us);
/* Call once a tick. */
void jg_actions_follow_up(struct jg_actions *actions, int64_t now_us);
/* Commands that still run are left to finish. */
void jg_actions_free(struct jg_actions *actions);
