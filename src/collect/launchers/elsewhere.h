/* Notices that some of the job's work runs outside its process tree, tells the user, and records a
 * note with the topic JG_TOPIC_ELSEWHERE. Not thread-safe. */
#pragma once

#include "collect/tree/members.h"

/* Judges the job's command, which is strings that each end with a NUL, before it starts. */
void jg_elsewhere_check_command(const struct jg_target *target, const struct jg_buffer *command);

/* Zeroed, it is ready. */
struct jg_elsewhere {
    struct jg_buffer suspects; /* clients that are to be judged later */
    struct jg_buffer mpiruns;
    bool has_recorded_work, has_unrecorded_work;
};

struct jg_elsewhere_tick {
    int64_t now_us;
    int64_t boot_to_start_us;
    bool has_changes; /* a process may have begun, or called exec */
    bool is_last;
};

/* Call in each tick, once the members are read. It looks only at the names of those that are new
 * or have called exec, and reads the command line only of a client, an mpirun or its first child.
 */
void jg_elsewhere_update(struct jg_elsewhere *elsewhere, struct jg_members *members,
                         const struct jg_elsewhere_tick *tick);
void jg_elsewhere_free(struct jg_elsewhere *elsewhere);
