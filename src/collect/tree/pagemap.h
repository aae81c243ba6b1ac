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
/* The size of the shared memory that the job maps, resident or not, each page once. */
int64_t jg_pagemap_shared_span_kib(struct jg_members *members);

#endif
