/* Asks Slurm for the job's time limit, which it put in the environment only from version 23.02.
 * Or asks why it is ending the job. One call for each, by one rank, in the background: the
 * controller serves the whole cluster. */
#pragma once

#include "collect/allocation/allocation.h"
#include "recording/records.h"

struct jg_squeue {
    pid_t pid; /* 0 unless it is being asked */
    int fd;
    int64_t give_up_at_us;
    struct jg_buffer answer;
    const char *failure; /* why it gave no limit, or NULL */
};

/* Does nothing unless there is reason to ask. */
void jg_squeue_start(struct jg_squeue *squeue, const struct jg_resources *resources,
                     int64_t patience_us);
/* Waits up to `timeout_ms`. Returns true once, when the limit has come and is set. */
bool jg_squeue_poll(struct jg_squeue *squeue, struct jg_allocation *allocation, int timeout_ms);
/* Likewise. Call it once the job has been sent SIGTERM. */
void jg_squeue_ask_why(struct jg_squeue *squeue, const struct jg_resources *resources,
                       int64_t patience_us);
/* Waits up to `timeout_ms`. Gives a reason once, when it has come. */
enum jg_stop_reason jg_squeue_poll_why(struct jg_squeue *squeue,
                                       const struct jg_resources *resources, int timeout_ms);
void jg_squeue_stop(struct jg_squeue *squeue);
