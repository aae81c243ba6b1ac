/* The records of Python stacks. Rows name a stack by a number, which an earlier record defines. */
#pragma once

#include "recording/stack_table.h"
#include "recording/writer.h"

enum jg_thread_state {
    JG_THREAD_WAITING,
    JG_THREAD_RUNNING,  /* or ready to, and waiting for a core */
    JG_THREAD_BLOCKED,  /* in the kernel, mostly on storage */
    JG_THREAD_FAULTING, /* running, and seen to take page faults */
    JG_THREAD_STATES
};

static inline bool jg_thread_runs(enum jg_thread_state state)
{
    return state == JG_THREAD_RUNNING || state == JG_THREAD_FAULTING;
}

/* What a thread was doing. It has no padding, so it can be a key. */
struct jg_activity_key {
    jg_stack stack;
    uint16_t state;  /* an enum jg_thread_state */
    uint8_t is_main; /* the first thread of its process */
    uint8_t is_fork; /* that process is a copy of its parent */
};

/* The time that all threads spent so, in a window. */
struct jg_time_row {
    struct jg_activity_key key;
    int64_t pid; /* of one of them */
    int64_t wall_us, cpu_us;
    int64_t gpu_idle_us; /* may be unknown */
};

/* The time that the main thread of one rank spent at a place, in a window. */
struct jg_rank_time_row {
    struct jg_rank_time_key {
        int64_t pid;
        jg_stack place; /* 0 for all that took little */
        uint32_t waits; /* 1 for other ranks or its GPU, else 0 */
    } key;
    int64_t rank; /* may be unknown */
    int64_t wall_us;
};

/* Memory that grew at a stack, and has not been freed since. */
struct jg_growth_row {
    jg_stack stack;
    int64_t pid; /* of the process that grew most */
    int64_t kib;
    int64_t processes;
    int64_t seen_us; /* when it was last seen to grow there */
};

/* Its threads' rows follow it. */
struct jg_process_stacks_row {
    int64_t pid;
    char name[16];
    bool has_ended;
    int64_t seen_us;
    struct jg_growth_row growth; /* its latest, if it was still growing; else zeros */
    int64_t thread_rows;
};

struct jg_thread_row {
    struct jg_activity_key key;
    int64_t count;
};

/* Zero it, and set the first two. */
struct jg_stack_encoder {
    const struct jg_stack_table *table;
    struct jg_writer *writer;
    struct jg_map names, stacks; /* those defined, with their numbers */
    int64_t count;               /* of definitions */
    struct jg_buffer pending;
};

/* Returns the stack's number. Flush before writing the record that has it. */
int64_t jg_stack_encode(struct jg_stack_encoder *encoder, jg_stack stack);
void jg_stack_encoder_flush(struct jg_stack_encoder *encoder);
/* For when the table has been replaced, and at the end. */
void jg_stack_encoder_forget(struct jg_stack_encoder *encoder);

void jg_time_row_put(struct jg_buffer *out, struct jg_stack_encoder *encoder,
                     const struct jg_time_row *row);
void jg_rank_time_row_put(struct jg_buffer *out, struct jg_stack_encoder *encoder,
                          const struct jg_rank_time_row *row);
void jg_growth_row_put(struct jg_buffer *out, struct jg_stack_encoder *encoder,
                       const struct jg_growth_row *row);
void jg_process_stacks_row_put(struct jg_buffer *out, struct jg_stack_encoder *encoder,
                               const struct jg_process_stacks_row *row);
void jg_thread_row_put(struct jg_buffer *out, struct jg_stack_encoder *encoder,
                       const struct jg_thread_row *row);

/* Zeroed, it is ready. The owner frees the map. */
struct jg_stack_decoder {
    struct jg_map definitions;
};

/* Takes a record of definitions. */
void jg_stack_decoder_add(struct jg_stack_decoder *decoder, struct jg_stack_table *table,
                          struct jg_cursor payload);
/* 0 for a number whose definition is lost. */
jg_stack jg_stack_decode(const struct jg_stack_decoder *decoder, int64_t number);

/* Numbers are clamped to this, so that sums of a few cannot overflow. */
#define JG_LARGEST_STACK_NUMBER (INT64_C(1) << 52)
int64_t jg_stack_record_get_number(struct jg_cursor *payload);
bool jg_time_row_get(struct jg_cursor *payload, const struct jg_stack_decoder *decoder,
                     struct jg_time_row *row);
bool jg_rank_time_row_get(struct jg_cursor *payload, const struct jg_stack_decoder *decoder,
                          struct jg_rank_time_row *row);
bool jg_growth_row_get(struct jg_cursor *payload, const struct jg_stack_decoder *decoder,
                       struct jg_growth_row *row);
bool jg_process_stacks_row_get(struct jg_cursor *payload, const struct jg_stack_decoder *decoder,
                               struct jg_process_stacks_row *row);
bool jg_thread_row_get(struct jg_cursor *payload, const struct jg_stack_decoder *decoder,
                       struct jg_thread_row *row);
