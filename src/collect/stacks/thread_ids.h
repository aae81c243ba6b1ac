/* Which of the kernel's threads runs a Python thread state. */
#pragma once

#include "collect/stacks/interpreter.h"

/* The ids of a process, which differ from ours if it is in a PID namespace of its own. */
struct jg_thread_ids {
    pid_t pid, own_pid;
    struct jg_buffer pairs; /* of two pid_t: ours and its own. The owner frees it */
};

void jg_thread_ids_open(struct jg_thread_ids *ids, pid_t pid);
/* Reads the id as the process itself knows it; 0 if unknown. Ask for the oldest thread first: in
 * 3.9 and 3.10, that shows where the C library keeps ids. */
pid_t jg_thread_read_own_id(struct jg_interpreter *interpreter, struct jg_remote *remote,
                            const struct jg_thread_ids *ids, uint64_t thread);
/* The id in our /proc; or 0. */
pid_t jg_thread_ids_translate(struct jg_thread_ids *ids, pid_t own_id);
