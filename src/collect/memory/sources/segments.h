/* The shared objects that the job maps, as far as its page tables show them. That is all that an
 * ordinary user can learn of a segment without a name or descriptor, and all that is the job's of
 * another's file. A page that was once seen there counts for as long as the object is mapped. */
#pragma once

#include "collect/memory/sources/pagemap.h"

struct jg_segment {
    dev_t device;
    uint64_t inode;
    bool is_huge, is_system_v, is_private, has_name;
    bool is_measured; /* by its blocks, so it needs no sample */
    uint64_t first_page, end_page;
    int64_t kib, error_kib;
    struct jg_page_set *pages; /* owned; or NULL */
};

/* One process's mapping of one of them. */
struct jg_segment_use {
    pid_t pid;
    struct jg_mapping mapping; /* without its path */
    bool is_system_v, has_name, is_measured;
};

/* Replaces `segments`, a buffer of struct jg_segment, with those that `uses` name. Sorts the uses.
 * Returns whether a process maps some pages twice. */
bool jg_segments_update(struct jg_buffer *segments, struct jg_buffer *uses);
void jg_segments_free(struct jg_buffer *segments);
