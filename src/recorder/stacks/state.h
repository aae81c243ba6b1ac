/* What is known of the job's Python processes. The stacks' thread adds to it, and the sampler
 * writes it out. Times are the job's age. */
#pragma once

#include "collect/stacks/thread_ids.h"
#include "recorder/stacks/peak.h"
#include "recorder/stacks/rank_times.h"
#include "recorder/stacks/times.h"

struct jg_python_thread {
    uint64_t address;
    pid_t id, own_id; /* as we and as the process know it; 0 if unknown */
    struct jg_activity_key doing;
    bool is_timed;    /* not while it is stopped, or runs no Python */
    int64_t since_us; /* its time before that has been counted */
    int64_t changed_us, read_us;
    int64_t moved_us; /* the same change, unless it was only inside a known wait */
    int64_t faults, new_faults;
    int64_t faulted_us; /* when it was last found running after new faults */
};

enum jg_process_stage {
    JG_STAGE_UNEXAMINED,
    JG_STAGE_NEEDS_ACCESS,
    JG_STAGE_STARTING,
    JG_STAGE_READABLE,
    JG_STAGE_NOT_PYTHON, /* as far as we can tell for now */
    JG_STAGE_CLOSED,     /* to us, for good */
};

/* Only the thread that is visiting the process may touch this, and it needs no lock. */
struct jg_process_source {
    struct jg_python_candidates candidates;
    struct jg_interpreter interpreter;
    struct jg_thread_ids ids;
    int memory_fd, size_fd, main_thread_fd;
    int tries, requests;
    int64_t tried_cpu_us, tried_handover, asked_us;

    int64_t read_us, cpu_us; /* when its stacks were last read */
    int64_t unspent_cpu_us;
    int64_t kernel_threads, listed_us;
    uint64_t newest_thread, grower;
    bool needs_list, has_runner, has_unread, has_huge_pages;

    int64_t mapped_pages, shared_kib, copied_kib, inherited_kib, kib;
    int64_t grew_us;              /* or unknown */
    int64_t hurry_us, hurried_us; /* the gap that its growth calls for, and when it last did */
    int64_t vigil_until_us, vigil_kib, unplaced_gains, watched_faults; /* see visit.c */
};

struct jg_python_process {
    pid_t pid, parent;
    clockid_t clock;
    char name[16];
    bool is_fork;
    bool is_likely; /* to be Python, by its name or its parent */
    bool is_visited;
    bool has_ended;
    bool is_forgotten; /* it is in no list, and its visitor frees it */
    bool is_rank;      /* by its launcher's word, or since it was seen in a collective */
    bool was_in_collective;
    int64_t rank; /* may be unknown even then */
    enum jg_process_stage stage;
    int64_t found_us;

    struct jg_buffer threads; /* of struct jg_python_thread, the oldest last */
    int64_t seen_us;          /* when those were last known to be so */
    int64_t seen_cpu_us;
    struct jg_growth growth;

    struct jg_process_source source;
};

/* Zeroed, it is empty. */
struct jg_stack_state {
    struct jg_stack_table table;
    struct jg_buffer processes; /* pointers to struct jg_python_process; ended ones until written */
    struct jg_growth others;    /* all the job's memory that is in no such process */
    struct jg_stack_times times;
    struct jg_rank_times rank_times;
    struct jg_peak_stacks peak;
    int64_t changed_us; /* when any thread was last seen to do something else */
    size_t compacted_stacks, compacted_text_bytes;
};

#define JG_EACH_PYTHON_PROCESS(process, state)                                         \
    for (struct jg_python_process * process,                                           \
         **next_ = JG_ITEMS(&(state)->processes, struct jg_python_process *);          \
         next_ && (char *)next_ < (state)->processes.data + (state)->processes.size && \
         (process = *next_);                                                           \
         next_++)

/* NULL without memory. */
struct jg_python_process *jg_stack_state_add(struct jg_stack_state *state, pid_t pid);
/* One that has ended is not found. */
struct jg_python_process *jg_stack_state_find(const struct jg_stack_state *state, pid_t pid);
/* Removes those for which `is_done` holds. */
void jg_stack_state_forget(struct jg_stack_state *state,
                           bool (*is_done)(const struct jg_python_process *process));
void jg_python_process_close(struct jg_python_process *process);
void jg_python_process_free(struct jg_python_process *process);

/* Counts a thread's time up to then. */
void jg_stack_state_count_thread(struct jg_stack_state *state,
                                 const struct jg_python_process *process,
                                 struct jg_python_thread *thread, int64_t until_us);
/* Counts every thread's, up to when it was last seen. */
void jg_stack_state_count_all(struct jg_stack_state *state);
/* Leaves out the time from then until now, in which we were stopped with the job. */
void jg_stack_state_skip_time(struct jg_stack_state *state, int64_t now_us);
/* Appends the steps of growth of all live processes, as in peak.h. */
void jg_stack_state_list_steps(const struct jg_stack_state *state, struct jg_buffer *steps);
/* Call after memory has grown. */
void jg_stack_state_offer_peak(struct jg_stack_state *state);
/* Whether the table has grown so large that the next would replace it. */
bool jg_stack_state_is_large(const struct jg_stack_state *state);
/* Replaces the table with one of only the stacks in use, if it has grown large. Says if it did.
 * The ranks' times must have been written. */
bool jg_stack_state_compact(struct jg_stack_state *state);
void jg_stack_state_free(struct jg_stack_state *state);
