/* Adds up a profile's time by place. */
#pragma once

#include "analysis/code/code.h"

/* Seconds of threads, so two threads at a place give it two seconds in each. */
struct jg_timed_place {
    struct jg_place place; /* with the stack that spent most of them */
    double seconds;
    double cpu_seconds;
    double gpu_idle_seconds; /* NAN if unknown */
    double by_state[JG_THREAD_STATES];
    double active_seconds; /* without the waits of threads other than a process's main one */
    double fork_faulting_seconds, fork_running_seconds;
};

static inline double jg_running_seconds(const struct jg_timed_place *place)
{
    return place->by_state[JG_THREAD_RUNNING] + place->by_state[JG_THREAD_FAULTING];
}

/* Whether a job has any stack in the user's own code. */
bool jg_code_has_user_stacks(const struct jg_code *code);
/* Whether this is a thread that waits for work inside a library, as in a pool or a queue's feeder.
 * Such threads would outweigh all that a job does, so no list of places has them. */
bool jg_is_idle_thread(const struct jg_code *code, struct jg_activity_key doing,
                       bool has_user_stacks);
/* Replaces `places` with the struct jg_timed_place of a span in seconds, the longest first. */
void jg_code_list_places(struct jg_buffer *places, const struct jg_code *code, double from,
                         double to);
