/* How often the job needs to be read: rarely while it sleeps, quickly while its memory moves. */
#pragma once

#include "collect/tree/members.h"

/* Times are the job's age. The owner closes `signal_fd`. */
struct jg_probing {
    int signal_fd;     /* where the timers fire; or -1 */
    bool has_timers;   /* set since they were last cleared */
    int64_t moved_us;  /* when its memory last moved fast; or unknown */
    int64_t busy_us;   /* when it last used notable CPU time */
    int64_t varied_us; /* when it last did anything but compute, sleeping included */
    int64_t cpu_us;
    bool is_asleep;   /* and will wake us */
    int64_t woken_us; /* when it last did */
};

/* What a reading found. */
struct jg_probing_input {
    int64_t from_us, to_us;
    int64_t interval_us; /* between samples */
    bool has_run;
    bool only_computes; /* as the processes were read, whatever the memory's sources then found */
    int64_t cpu_us;     /* so far */
    int64_t moved_kib, peak_kib;
};

void jg_probing_take(struct jg_probing *probing, struct jg_members *members,
                     const struct jg_probing_input *input);
/* Whether the job only sleeps or computes, so that a probe would find nothing. `is_look_due` says
 * that one would help even then. */
bool jg_probing_can_skip(struct jg_probing *probing, struct jg_members *members, bool is_look_due,
                         int64_t now_us);
int64_t jg_probing_longest_gap_us(const struct jg_probing *probing, int64_t now_us);
int64_t jg_probing_wanted_gap_us(const struct jg_probing *probing, int64_t now_us);
/* Whether it has long been busy with no page fault, no I/O, and no process or thread begun or
 * ended. */
bool jg_probing_only_computes(const struct jg_probing *probing, int64_t now_us);
/* How often the job's surroundings need to be read. */
int64_t jg_probing_rest_us(const struct jg_probing *probing, int64_t now_us);
/* Asks to be woken by the end of each member that has become large. */
void jg_probing_watch_ends(struct jg_members *members);
