/* Some of a job's ranks, such as those of one host or one step, and ways to split them. */
#pragma once

#include "analysis/job/rank.h"

/* Borrows an array. */
struct jg_rank_set {
    struct jg_rank **ranks;
    size_t count;
};

/* As strcmp(). Ranks that compare equal belong together. */
typedef int jg_rank_order(const struct jg_rank *a, const struct jg_rank *b);
jg_rank_order jg_ranks_by_host, jg_ranks_by_cgroup, jg_ranks_by_step;

/* Of a buffer of struct jg_rank *. */
struct jg_rank_set jg_rank_set_of(const struct jg_buffer *ranks);
/* Ranks that are equal in this order keep the job's order. */
void jg_rank_set_sort(struct jg_rank_set set, jg_rank_order *order);
/* A sorted copy in `storage`, since a set's order belongs to its owner. */
struct jg_rank_set jg_rank_set_sorted(struct jg_buffer *storage, struct jg_rank_set set,
                                      jg_rank_order *order);
/* Takes the first of a sorted set off it, with all that equal that one. */
struct jg_rank_set jg_rank_set_take(struct jg_rank_set *set, jg_rank_order *order);

/* Sets `from` and `until` for the ranks of one step. It sorts them by host. */
void jg_rank_set_find_spans(struct jg_rank_set step);

/* Goes through the sets of a host's ranks that can have run at the same time. A launcher's ranks
 * all do, but steps and workers may replace one another. Zero it, then set `host`. */
struct jg_concurrent_sets {
    struct jg_rank_set host;
    struct jg_rank_set current; /* in the order of `host` */
    size_t next;
    struct jg_buffer storage;
};

/* Moves `current` on. Returns false after the last, and has then freed its memory. */
bool jg_concurrent_sets_next(struct jg_concurrent_sets *sets);
