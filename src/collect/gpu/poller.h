/* The thread that talks to GPU drivers. No call of theirs has a timeout, so nothing ever waits for
 * this thread without one. There is one to a process, and it lasts as long. */
#pragma once

#include "collect/gpu/inventory.h"

struct jg_gpu_poll_result {
    struct jg_buffer gpus; /* of struct jg_gpu_state: the job's, each always in the same place */
    struct jg_buffer warnings;  /* strings in pairs: a topic and a sentence */
    struct jg_buffer processes; /* of struct jg_gpu_process, on all of those */
    bool has_all_processes;     /* with their sizes */
    int64_t from_us, to_us;     /* when the poll began and ended, on the monotonic clock */
};

/* Starts the thread, which polls once at once. The target must outlive it. */
void jg_gpu_poller_start(const struct jg_target *target);
/* False once it has found that there are no GPUs. */
bool jg_gpu_poller_is_needed(void);
/* Asks for a poll that ends shortly before this time. `pids` lists the job's pid_t. */
void jg_gpu_poller_plan(const struct jg_buffer *pids, int64_t ready_at_us);
/* Asks for a poll of everything now, and waits this long at most. */
void jg_gpu_poller_catch_up(int64_t patience_us);
/* If there has been a poll since the last call, swaps it into `result` and returns true. */
bool jg_gpu_poller_take(struct jg_gpu_poll_result *result);
/* How long the current poll has lasted; 0 if there is none. */
int64_t jg_gpu_poller_busy_us(void);
