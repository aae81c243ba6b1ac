/* Reads code objects, and the names and line tables in them. All of it may be garbage, so each
 * function checks the types that it meets, and fails if they are wrong. */
#pragma once

#include "collect/stacks/interpreter.h"

enum {
    /* Enough for a function or a module of some ten thousand lines. */
    JG_LONGEST_LINE_TABLE = 256 << 10
};

/* What never changes in a code object. */
struct jg_python_code {
    uint64_t address, file, name, line_table;
    int64_t first_line;
    int64_t bytecode_bytes; /* from 3.11 */
};

/* Also false for one that has been freed, where that shows. */
bool jg_python_read_code(struct jg_interpreter *interpreter, struct jg_remote *remote,
                         uint64_t address, struct jg_python_code *code);
/* Appends a string as UTF-8 with a NUL. Of one that needs `capacity` or more, it keeps the end. */
bool jg_python_read_name(struct jg_interpreter *interpreter, struct jg_remote *remote,
                         uint64_t address, size_t capacity, struct jg_buffer *out);
/* Replaces `table` with a code's line table, or with its start if it is very long. */
bool jg_python_read_line_table(struct jg_interpreter *interpreter, struct jg_remote *remote,
                               const struct jg_python_code *code, struct jg_buffer *table);
