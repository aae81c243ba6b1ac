/* The records of a stall: a time in which the job made no progress, and what each thread was doing.
 * Member names are the field names in the file. */
#pragma once

#include "recording/fields.h"
#include "recording/waits.h"

/* Its threads' records follow it. A later one with the same `since_us` and no threads tells how it
 * went on. */
struct jg_stall {
    int64_t time_us;
    int64_t since_us;
    int64_t threads; /* records */
    int64_t overdue; /* 1 if it had lasted for the alert's threshold */
    int64_t ended_us;
    int64_t resumed_us; /* when the processes that the others waited for went on */
};
extern const struct jg_field jg_stall_fields[];

/* Those of one process that do the same. Truths are 1 or unknown. */
struct jg_stalled_thread {
    int64_t pid, parent, rank;
    int64_t count;
    int64_t stack;    /* a reader turns the number into a jg_stack */
    int64_t main;     /* the process's first */
    int64_t aside;    /* the job does not wait for its process, such as a launcher or a monitor */
    int64_t still;    /* it has not run lately */
    int64_t spinning; /* it keeps a core busy */
    int64_t stopped;
    int64_t ended;     /* it stands for a rank that is gone, and has nothing but its number */
    char name[16];     /* of the process */
    char wait[16];     /* one of jg_wait_names */
    char function[64]; /* that waits, such as "all_reduce" or "MPI_Recv" */
    char call[256];    /* the system call, such as "read on the FIFO /tmp/in" */

    size_t recording; /* not stored: in a job, the index of its rank */
};
extern const struct jg_field jg_stalled_thread_fields[];

struct jg_stalled_thread jg_ended_rank(int64_t rank);

static inline enum jg_wait_kind jg_stalled_thread_wait(const struct jg_stalled_thread *thread)
{
    return jg_wait_named(thread->wait);
}
