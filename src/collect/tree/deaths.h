/* Finds the process of the job that the OOM killer most likely killed. */
#pragma once

#include "collect/tree/members.h"

/* Zeroed, there was none. */
struct jg_death {
    pid_t pid; /* 0 for one that no sample saw */
    char name[JG_NAME_BYTES];
    int64_t size_kib;
    bool had_sigkill; /* if not, we do not know how it ended */
};

/* The likeliest among those that ended in this tick. Call before the gone are swept. */
struct jg_death jg_deaths_of_tick(const struct jg_members *members, int64_t hidden_faults);
/* Reads the others again, and takes one that has been killed since if it is likelier. */
void jg_deaths_look_again(struct jg_members *members, struct jg_death *likeliest);
