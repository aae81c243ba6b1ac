/* The live processes of a job on this host, from the cheap files of /proc. A process that is not
 * the job's is read once, when it appears. */
#ifndef JG_TOP_FOLLOW_TREE_H
#define JG_TOP_FOLLOW_TREE_H

#include "collect/procfs.h"

struct jg_live_process {
    pid_t pid;
    pid_t parent;
    bool is_member;
    /* The rest is known of members alone. */
    char state;
    char name[JG_NAME_BYTES];
    char *command; /* owned, or NULL */
    int64_t threads, start_ticks, cpu_us, faults;
    int64_t read_us, sized_us; /* when */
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
};

/* Takes a buffer of struct jg_tree_root. */
void jg_live_tree_update(struct jg_live_tree *tree, const struct jg_buffer *roots);
/* NULL if there is none. */
struct jg_live_process *jg_live_tree_find(const struct jg_live_tree *tree, pid_t pid);
void jg_live_tree_free(struct jg_live_tree *tree);

#endif
