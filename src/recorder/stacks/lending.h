/* What another thread may have of the stacks' thread, to read a process for itself. */
#pragma once

#include "recorder/stacks/shared.h"

/* Of a Python thread, as all samples so far show it. */
struct jg_thread_news {
    bool is_known;
    bool was_in_collective; /* its process, at any time */
    enum jg_wait_kind wait;
    int64_t moved_us; /* see struct jg_python_thread */
};

/* `address` is that of its state, or 0 for the main thread. */
struct jg_thread_news jg_stacks_news_of(struct jg_stacks_shared *shared, pid_t pid,
                                        uint64_t address);
/* False unless the process runs a Python that we can read. */
bool jg_stacks_lend_interpreter(struct jg_stacks_shared *shared, pid_t pid,
                                struct jg_interpreter *interpreter);
/* Returns a descriptor of a process's memory, or a negative number. If the watcher must open it
 * first, a later call has it. */
int jg_stacks_lend_memory(struct jg_stacks_shared *shared, pid_t pid, int yama_scope);
