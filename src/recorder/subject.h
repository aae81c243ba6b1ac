/* A process that we watch without being its parent. */
#ifndef JG_RECORDER_SUBJECT_H
#define JG_RECORDER_SUBJECT_H

#include "collect/procfs.h"
#include "recorder/plan.h"

struct jg_subject {
    pid_t pid;
    int pidfd; /* readable once it has ended; -1 on a kernel without them. The caller closes it */
    struct jg_stat first;
};

/* Fails if it cannot be watched. */
int jg_subject_find(struct jg_subject *subject, pid_t pid, struct jg_error *error);
/* Also makes it the target of a plan. */
int jg_subject_open(struct jg_subject *subject, pid_t pid, struct jg_plan *plan,
                    struct jg_error *error);
/* Whether it has ended. Its status goes into `end` if that can still be seen. */
bool jg_subject_has_ended(const struct jg_subject *subject, struct jg_end *end);

#endif
