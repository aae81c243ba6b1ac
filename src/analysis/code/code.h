/* What a recording, or a whole job, knows of its Python code. Every stack is of `table`. Times are
 * from the start of the recording, or of the job's first. */
#pragma once

#include "analysis/code/profile.h"
#include "analysis/code/stalls.h"

/* A process as it was last seen. */
struct jg_last_stacks {
    struct jg_process_stacks_row row;
    int64_t listed_us;        /* the time of its record: if it has ended, it had by then */
    size_t rank;              /* in a job: the index of its rank */
    double age_seconds;       /* in a job: at the last sample of that rank */
    struct jg_buffer threads; /* of struct jg_thread_row, the main thread's first */

    /* Only of a job's stall. */
    bool is_of_stall, is_aside;
    int64_t own_rank;
    jg_stack blamed; /* the stack that holds up the job, or 0 */
};

struct jg_code_peak {
    int64_t time_us;
    double bytes;               /* of the peak that this explains */
    struct jg_growth_row place; /* that took memory there. Its stack is 0 if no sample shows it */
    struct jg_buffer builders;  /* of struct jg_growth_row, the largest first */
    size_t rank;                /* in a job: the index of its rank */
};

/* All the time of a rank's main thread at one place. */
struct jg_rank_time {
    size_t recording; /* in a job: the index of its rank. With the row's key, it is the key */
    struct jg_rank_time_row row;
    int64_t from_us;
};
#define JG_RANK_TIME_KEY_BYTES offsetof(struct jg_rank_time, row.rank)

/* Zeroed, it is empty. */
struct jg_code {
    struct jg_stack_table table;
    struct jg_profile profile;
    struct jg_code_peak peak;
    struct jg_map rank_times;   /* of struct jg_rank_time */
    struct jg_buffer processes; /* of struct jg_last_stacks: those that live, and the last to end */

    /* Only of a recording. */
    struct jg_stack_decoder decoder;
    struct jg_stalls stalls;
    struct jg_buffer signalled; /* `processes`, when the job was told to end */
    int64_t signalled_us;
    bool awaits_signalled;

    /* Only of a job. */
    double started_at; /* seconds since 1970, at time 0 */
};

/* Ignores records of other types. */
void jg_code_take_record(struct jg_code *code, const struct jg_record *record);
void jg_code_add_rank_time(struct jg_code *code, const struct jg_rank_time *time);
/* Says that the job has been told to end. */
void jg_code_take_signal(struct jg_code *code, int64_t time_us);
void jg_code_free(struct jg_code *code);

/* The stack that best says what a process does: the user's before a library's, then one that runs,
 * then the main thread's. */
jg_stack jg_last_stacks_choose(const struct jg_code *code, const struct jg_last_stacks *process);
/* Appends a copy, whose stacks are still those of the original's table. NULL without memory. */
struct jg_last_stacks *jg_last_stacks_copy(struct jg_buffer *list,
                                           const struct jg_last_stacks *process);
