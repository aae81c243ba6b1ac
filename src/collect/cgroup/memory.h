/* What a control group holds, from its memory.stat. */
#pragma once

#include <stdint.h>

/* Bytes, or JG_UNKNOWN. */
struct jg_cgroup_memory {
    int64_t unreclaimable; /* what the OOM killer goes by */
    int64_t anonymous;
    int64_t shared;
    int64_t lazy;  /* of the anonymous memory, given back with MADV_FREE */
    int64_t cache; /* of files on disk, which the kernel drops at need */
    int64_t files; /* that and shared memory, which the kernel calls cache too */
    int64_t mapped;
    int64_t dirty;
    int64_t reclaimable_slab;
    int64_t swap;     /* version 1 only */
    int64_t refaults; /* so far: read again soon after they were dropped */
};

struct jg_cgroup_memory jg_parse_memory_stat(const char *text, int version);
