/* Reads the threads of a Python process, and counts their time. Call these without the lock. */
#pragma once

#include "collect/procfs.h"
#include "recorder/stacks/shared.h"

/* One visit to a readable process. */
struct jg_visit {
    struct jg_stack_reader *reader;
    struct jg_python_process *process;
    int64_t now_us;
    int64_t gap_us; /* since its threads were last known, but no more than a period */
    uint64_t gil_holder;
    int threads_read;
};

/* Brings the list of threads up to date. False if the process no longer runs this interpreter. */
bool jg_threads_list(struct jg_visit *visit);
/* Reads those that are due, or `all` that this visit has not read. Returns whether any stack was.
 */
bool jg_threads_read(struct jg_visit *visit, bool all);
/* Reads one's stack again, and takes it to be in this state. False if the stack was torn. */
bool jg_threads_read_stack(struct jg_visit *visit, struct jg_python_thread *thread,
                           enum jg_thread_state state);
/* Of a thread, or with NULL of the whole process. */
bool jg_threads_read_stat(struct jg_visit *visit, const struct jg_python_thread *thread,
                          struct jg_stat *stat);
/* Shares out the CPU time that the process has used among its threads that run. */
void jg_threads_count_cpu(struct jg_visit *visit, int64_t cpu_us);
