/* The records of the job's phases, and of its Python exceptions and crashes. */
#pragma once

#include "recording/fields.h"
#include "recording/stack_table.h"

enum {
    JG_MOST_PHASES = 1024,
    JG_PHASE_TEXT_BYTES = 120,
    JG_PHASE_METADATA_BYTES = 336,
    JG_IN_NO_PHASE = -1, /* the depth of a row which says that a process died outside all calls */
};

/* All calls of one name so far, the open ones too. It replaces the row with the same index. */
struct jg_phase_row {
    int64_t index;
    int64_t parent;                         /* the index of the phase it was first seen in, or -1 */
    char name[JG_PHASE_TEXT_BYTES];         /* empty for all the names that have no row */
    char metadata[JG_PHASE_METADATA_BYTES]; /* of the latest call that had any */
    int64_t count, wall_ns, cpu_ns, longest_ns;
    int64_t peak_kib, added_kib, gpu_peak_kib, gpu_added_kib;
    int64_t is_function; /* 1 if it was measured at both ends of every call */
};
void jg_phase_row_put(struct jg_buffer *out, const struct jg_phase_row *row);
bool jg_phase_row_get(struct jg_cursor *payload, struct jg_phase_row *row);

/* One call. Those of `jobgauge mark` have pid 0. In a list of open ones, such a call with an end is
 * one that the process `thread` died in.  */
struct jg_span_row {
    char name[JG_PHASE_TEXT_BYTES];
    char metadata[JG_PHASE_METADATA_BYTES];
    int64_t pid, thread, depth;
    int64_t parent; /* in a list of open ones, the place of the call that it is inside; or -1 */
    int64_t start_ns;
    int64_t end_ns; /* -1 while it is open */
};
void jg_span_row_put(struct jg_buffer *out, const struct jg_span_row *row);
bool jg_span_row_get(struct jg_cursor *payload, struct jg_span_row *row);

/* The owner frees the buffers. */
struct jg_failure {
    int64_t time_us, pid;
    int64_t rank;     /* that torchrun gave the process */
    int64_t is_fatal; /* 1 if it ended its process, or the tracked block */
    char kind[16];    /* gpu_oom, memory_error, exception, exit or crash */
    char exception[80];
    char message[1024]; /* of a crash: the process's name */
    int64_t signal;     /* of a crash */
    struct jg_buffer traceback;
    /* Of the exception that is named, or the thread that crashed: the outermost first, each a line
     * such as `File "train.py", line 6, in load`. */
    struct jg_buffer frames;
    jg_stack stack; /* not stored: a digest makes it, in its table */
    struct jg_buffer
        phases; /* that it was raised in, the outermost first, each followed by a NUL */
};
extern const struct jg_field jg_failure_fields[];
bool jg_failure_is_crash(const struct jg_failure *failure);
void jg_failure_free(struct jg_failure *failure);
