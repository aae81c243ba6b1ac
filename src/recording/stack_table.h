/* Python stacks, each kept once. A stack is a frame on top of its caller's stack.
 *
 * A stack's *place* is its innermost frame of the user's own code. Without one it is the innermost
 * of an installed package, or else of the standard library. Not thread-safe. */
#pragma once

#include "base/map.h"
#include "recording/code_kind.h"
#include "recording/waits.h"

/* A stack's number in one table, from 1; 0 is no stack. A caller's is lower than its callee's. */
typedef uint32_t jg_stack;

enum {
    JG_DEEPEST_STACK = 256,
    JG_FILE_NAME_BYTES = 512,
    JG_FUNCTION_NAME_BYTES = 128,
    JG_MOST_STACKS = 1 << 20,
};

/* The file and the function of a frame that stands for those left out of a deeper stack. */
#define JG_FRAMES_LEFT_OUT "<frames left out>"

/* The innermost frame of a stack. The job chose the names, so they may hold any bytes but NUL.
 * They are borrowed, until the table grows. */
struct jg_code_frame {
    const char *file, *function;
    int32_t line; /* 0 if unknown */
    jg_stack caller;
    enum jg_code_kind kind;
};

/* Zeroed, it is empty. */
struct jg_stack_table {
    struct jg_map nodes, names;
    struct jg_buffer text;
};

/* Both return 0 if the table is full. A name is cut to JG_FILE_NAME_BYTES. */
uint32_t jg_stack_table_name(struct jg_stack_table *table, const char *name);
/* On a stack of JG_DEEPEST_STACK frames it returns that stack. */
jg_stack jg_stack_push(struct jg_stack_table *table, jg_stack caller, uint32_t file_name,
                       uint32_t function_name, int32_t line);
/* Copies a stack from another table. `copies` may be NULL, or else speeds up many copies between
 * the same two tables. */
jg_stack jg_stack_copy(struct jg_stack_table *to, const struct jg_stack_table *from, jg_stack stack,
                       struct jg_buffer *copies);
size_t jg_stack_table_count(const struct jg_stack_table *table);
void jg_stack_table_free(struct jg_stack_table *table);

/* Stack 0 has empty names. */
struct jg_code_frame jg_stack_top(const struct jg_stack_table *table, jg_stack stack);
/* The stack up to its place, without the frames that this has called. */
jg_stack jg_stack_cut_at_place(const struct jg_stack_table *table, jg_stack stack);
/* The place alone, as a stack of one frame. It is equal for all stacks with the same place. */
jg_stack jg_stack_place(const struct jg_stack_table *table, jg_stack stack);
/* Whether the place is the user's, rather than a library's for want of one. */
bool jg_stack_is_of_user(const struct jg_stack_table *table, jg_stack stack);

/* Whether a worker of multiprocessing or its kin begins in it. */
bool jg_stack_is_of_worker(const struct jg_stack_table *table, jg_stack stack);

struct jg_stack_wait {
    enum jg_wait_kind kind;
    const char *name; /* static, such as "Queue.get" */
    bool needs_rank;  /* a function of the user's with such a name is a wait only in a rank */
};
/* The known wait that a stack is in, if any. */
struct jg_stack_wait jg_stack_wait(const struct jg_stack_table *table, jg_stack stack);
/* Whether two stacks are equal, or differ only inside one call of a known wait. */
bool jg_is_same_step(const struct jg_stack_table *table, jg_stack stack, jg_stack other);

/* A stack, and a process that had it. Zeroed, there is none. */
struct jg_place {
    jg_stack stack;
    int64_t pid;
};

/* Both give the place with the file's last name, fit for a terminal. */
struct jg_place_label {
    char text[512];
};
struct jg_place_label jg_format_line(const struct jg_stack_table *table,
                                     jg_stack stack); /* "dataset.py:88" */
struct jg_place_label jg_format_place(const struct jg_stack_table *table,
                                      jg_stack stack); /* "dataset.py:88 in __getitem__" */
