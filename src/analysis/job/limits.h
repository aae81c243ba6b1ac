/* What a host's ranks were given together. Each recording knows only its own allocation, which may
 * be one that all the ranks share (a cgroup, a scheduler's request, the machine) or its own
 * (--memory-limit, the cores that it is pinned to). Shared ones count once, and the others add up.
 */
#pragma once

#include "analysis/job/rank_set.h"

/* NAN where unknown. The texts are borrowed, and empty where unknown. */
struct jg_limits {
    double memory_bytes, swap_bytes, cores, seconds;
    double ends_at;      /* seconds since 1970 */
    int64_t memory_kind; /* an enum jg_limit_kind, or unknown */
    const char *memory_source, *cores_source, *time_source;
    size_t memory_parts, core_parts; /* how many separate limits were added up */
};

/* How much of one limit was used. */
struct jg_limit_use {
    const struct jg_rank *rank; /* the first of those under it; NULL if there is no limit */
    size_t rank_count;
    double used, limit;
};

/* Whether there is a limit on memory other than the size of the machine. */
static inline bool jg_limits_memory(const struct jg_limits *limits)
{
    return limits->memory_bytes > 0 && limits->memory_kind != JG_LIMIT_MACHINE;
}

struct jg_limits jg_limits_of_allocation(const struct jg_allocation *allocation);
/* Adds the memory and the cores of another host. */
void jg_limits_add_host(struct jg_limits *all, const struct jg_limits *host);

/* These take the ranks of one host. */
struct jg_limits jg_limits_of_ranks(struct jg_rank_set host);
/* Of their separate limits on memory, the one that the peak under it came nearest to. */
struct jg_limit_use jg_fullest_memory_limit(struct jg_rank_set host);
/* The same for time. An allocation's time may have begun long before the recording. */
struct jg_limit_use jg_fullest_time_limit(struct jg_rank_set host);
/* Whether `use` is the larger share of its limit, or `other` has none. A rank that still runs goes
 * before one that has ended. */
bool jg_limit_is_fuller(const struct jg_limit_use *use, const struct jg_limit_use *other);
