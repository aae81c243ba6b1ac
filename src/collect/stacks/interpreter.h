/* The running CPython of a process: its version, its layout, and its threads. */
#pragma once

#include "collect/stacks/find.h"
#include "collect/stacks/layout.h"

enum {
    JG_MOST_PYTHON_THREADS = 4096
};

/* It holds for a fork of the process too. */
struct jg_interpreter {
    uint64_t runtime;
    struct jg_python_version version;
    struct jg_python_layout layout;
    uint64_t code_type, text_type, bytes_type; /* once an object of the type has been seen */
    uint32_t pthread_id_offset;                /* see thread_ids.h */
};

enum jg_identification {
    JG_PYTHON_NOT_RUNNING, /* yet, or at all */
    JG_PYTHON_UNKNOWN,     /* only `version` is set */
    JG_PYTHON_KNOWN,
};

enum jg_identification jg_interpreter_identify(struct jg_interpreter *interpreter,
                                               const struct jg_python_candidates *candidates,
                                               struct jg_remote *remote);

/* Thread states, by their addresses. Either may be 0. */
struct jg_interpreter_head {
    uint64_t newest_thread;
    uint64_t gil_holder; /* or its last holder */
};

struct jg_interpreter_head jg_interpreter_read_head(const struct jg_interpreter *interpreter,
                                                    struct jg_remote *remote);
/* Replaces `threads` with the uint64_t address of each thread state, the newest first. Returns
 * false if the list changed meanwhile. */
bool jg_interpreter_list_threads(const struct jg_interpreter *interpreter, struct jg_remote *remote,
                                 struct jg_buffer *threads);
