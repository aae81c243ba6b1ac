/* Looks at samples of a process's page tables, to tell which pages it has in common with others.
 *
 * The kernel's own answer, PSS, walks every page and holds up the process's mmap calls for 10 ms
 * per GiB. A look through /proc/PID/pagemap costs about a millisecond whatever the size, and takes
 * that lock for microseconds at a time. */
#ifndef JG_COLLECT_TREE_PAGEMAP_H
#define JG_COLLECT_TREE_PAGEMAP_H

#include "collect/tree/members.h"

/* Pages that were only read show the kernel's page of zeros, and count in both. */
struct jg_tally {
    double present;
    double common; /* that another process maps too */
};

/* Estimates a process's anonymous pages. There are none if its page tables are closed to us. */
struct jg_tally jg_pagemap_tally(struct jg_members *members, const struct jg_member *member);

enum jg_backing {
    JG_SHARED_MEMORY,
    JG_MAPPED_FILES
};

/* What `count` processes have resident of this kind, each page once. NAN if it cannot be told. */
double jg_pagemap_distinct_kib(struct jg_members *members, struct jg_member *const *mappers,
                               size_t count, enum jg_backing backing);

struct jg_shared_mapping {
    pid_t pid;
    uint64_t start, end;
    dev_t device;
    uint64_t inode;
    const char *path; /* valid during the call */
    bool writes_through;
    bool is_anonymous; /* it never was a file */
};

/* Calls `take` for each mapping of shared memory in the job. */
void jg_pagemap_each_shared_mapping(struct jg_members *members,
                                    void (*take)(void *context, const struct jg_shared_mapping *),
                                    void *context);

#endif
