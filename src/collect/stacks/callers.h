/* Follows a thread's frames from the innermost outwards, while the thread runs on. */
#pragma once

#include "collect/stacks/call_sites.h"

/* Zeroed, it is ready. The owner frees the buffer. */
struct jg_callers {
    struct jg_buffer frames;    /* of struct jg_python_frame, the innermost first */
    bool is_cut;                /* the outermost frames were not reached, or are in doubt */
    bool stands;                /* the thread stayed at one instruction meanwhile */
    struct jg_call_sites sites; /* from earlier stacks */
};

/* Returns false if they are torn. A thread that runs no Python has no frames. */
bool jg_callers_follow(struct jg_callers *callers, struct jg_interpreter *interpreter,
                       struct jg_remote *remote, uint64_t thread);
