/* A process that we record without being its parent: finds it, and tells when it has ended. */
#pragma once

#include "collect/procfs.h"
#include "recorder/plan.h"

struct jg_attached {
    pid_t pid;
    int pidfd; /* readable once it has ended; -1 on a kernel without them. The caller closes it */
    struct jg_stat first;
};

/* Fails if it cannot be watched. */
int jg_attached_find(struct jg_attached *attached, pid_t pid, struct jg_error *error);
/* Also makes it the target of a plan. */
int jg_attached_open(struct jg_attached *attached, pid_t pid, struct jg_plan *plan,
                     struct jg_error *error);
/* Whether it has ended. It resets `end`, and puts the status there if that can still be seen. */
bool jg_attached_has_ended(const struct jg_attached *attached, struct jg_end *end);
