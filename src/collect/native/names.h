/* Names the frames of a native stack from its files' symbols and line tables. This may block. */
#pragma once

#include "collect/native/library_wait.h"
#include "recording/stack_table.h"

/* Zeroed, it is ready. The owner frees the map, with the table whose names it has. */
struct jg_native_names {
    struct jg_map frames;
};

/* Adds a thread's frames to a table, as far in as the library that it waits in. Returns 0 if none
 * of the program's own has a name. */
jg_stack jg_native_stack_keep(struct jg_native_names *names, const struct jg_unwinder *unwinder,
                              const struct jg_library_wait *wait, struct jg_stack_table *table);
/* Copies the name of the library's function that was called, such as "MPI_Recv". */
void jg_library_wait_name(const struct jg_unwinder *unwinder, const struct jg_library_wait *wait,
                          char *name, size_t capacity);
