/* Reads a thread's Python stack while it runs on.
 *
 * Nothing is remembered from one stack to the next, since a new code object, its name and its file
 * often take the very addresses of freed ones. */
#pragma once

#include "collect/stacks/callers.h"
#include "recording/stack_table.h"

/* Zeroed, it is ready. */
struct jg_walk {
    struct jg_buffer frames; /* of struct jg_walked_frame, the innermost first */
    struct jg_buffer names, line_table;
    struct jg_callers callers;
    size_t decoded_bytes; /* of line tables */
};

struct jg_walked_frame {
    struct jg_python_code code;
    int32_t line;
    uint32_t file, function; /* in `names` */
};

/* Returns false if every try gave a torn stack. A thread that runs no Python has no frames.
 * `remote` may hold pages that were read a moment ago. */
bool jg_walk_thread(struct jg_walk *walk, struct jg_interpreter *interpreter,
                    struct jg_remote *remote, uint64_t thread);
/* Adds the stack that it has read to a table. */
jg_stack jg_walk_keep(const struct jg_walk *walk, struct jg_stack_table *table);
void jg_walk_free(struct jg_walk *walk);
