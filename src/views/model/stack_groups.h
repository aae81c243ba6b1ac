/* The last stacks of a job's threads, with equal ones merged over processes and ranks. */
#pragma once

#include "views/model/last_processes.h"

struct jg_stack_member {
    struct jg_last_process process;
    int64_t threads;
};

/* The threads that have one stack. */
struct jg_stack_group {
    struct jg_stack_group_key {
        jg_stack stack;
        uint16_t has_ended;
        uint16_t is_idle; /* they wait for work in a library */
    } key;
    struct jg_buffer members; /* of struct jg_stack_member, rank by rank; never empty */
    int64_t threads, by_state[JG_THREAD_STATES];
    int64_t main_threads;
    int64_t leaders;  /* main threads of processes that are no forks */
    int64_t commands; /* those of them that are a rank's first process */
    size_t rank_count;
    double least_age_seconds, most_age_seconds;
    bool is_of_user;
    bool differs; /* from what most of its peers do */
};

/* It borrows from the job. */
struct jg_stack_groups {
    struct jg_buffer all; /* of struct jg_stack_group: first those that differ, last the idle */
    jg_stack usual;       /* what the peers of those do, if that is one thing; else 0 */
    int64_t usual_count;
    bool is_usual_loose; /* some of so many are only in the same function */
    bool is_of_stall;    /* the stacks are those of that time, and the blamed differ */
    size_t left_out;     /* processes that ended earlier */
};

struct jg_stack_groups jg_stack_groups_find(const struct jg_job *job, bool takes_all);
void jg_stack_groups_free(struct jg_stack_groups *groups);
#define JG_AUTO_STACK_GROUPS __attribute__((cleanup(jg_stack_groups_free))) struct jg_stack_groups

/* Replaces `ranks` with the int64_t numbers of the members' ranks, rising and each once. */
void jg_stack_group_list_ranks(struct jg_buffer *ranks, const struct jg_stack_group *group);
