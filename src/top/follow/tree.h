/* The process tree of the jobs that run on this host, as top lists it. The collector finds and
 * reads the processes; this adds their commands and their use of the CPU. */
#pragma once

#include "collect/tree/discovery.h"

struct jg_live_process {
    pid_t pid;
    pid_t parent; /* 0 for a root of the tree */
    char state;
    char name[JG_NAME_BYTES];
    char *command; /* owned, or NULL */
    int64_t threads, start_ticks, cpu_us;
    int64_t cpu_read_us; /* when `cpu_us` was read */
    double cores, memory_bytes;
};

/* A job's first process, or with `is_above` one whose children are the job's. */
struct jg_tree_root {
    pid_t pid;
    bool is_above;
};

/* Zeroed, it is empty. */
struct jg_live_tree {
    struct jg_buffer processes; /* of struct jg_live_process, by rising pid */
    struct jg_buffer roots;     /* of struct jg_tree_root */
    struct jg_members members;
    struct jg_discovery discovery; /* open while there are roots */
    int64_t updates, opened_us;
};

/* Takes a buffer of struct jg_tree_root. */
void jg_live_tree_update(struct jg_live_tree *tree, const struct jg_buffer *roots);
void jg_live_tree_free(struct jg_live_tree *tree);
