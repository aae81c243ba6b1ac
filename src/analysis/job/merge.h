/* Merges the figures of ranks. What they saw of one host, one cgroup or one shared
 * object counts once. */
#pragma once

#include "analysis/job/rank_set.h"

/* Of the ranks of one host, sorted by cgroup. */
struct jg_totals jg_merge_host(struct jg_rank_set host);
/* Of ranks on any hosts, which it sorts. */
struct jg_totals jg_merge_ranks(struct jg_rank_set ranks);
/* Adds one more host to totals that began as jg_totals_unknown(). Each host has to hold its own
 * peak, so peaks add up whenever they came. */
void jg_merge_add_host(struct jg_totals *all, const struct jg_totals *host);
