#include "analysis/job/host.h"

#include "analysis/job/merge.h"

static struct jg_use_now now_of(struct jg_rank_set ranks)
{
    struct jg_use_now now = {NAN, NAN, NAN, NAN, NAN};
    double largest_bytes = NAN;
    for (size_t i = 0; i < ranks.count; i++) {
        const struct jg_use_now *own = &ranks.ranks[i]->now;
        now.bytes =
            jg_sum(now.bytes, jg_rank_own_bytes(ranks.ranks[i], own->bytes, own->shared_bytes));
        now.swap_bytes = jg_sum(now.swap_bytes, own->swap_bytes);
        now.cores = jg_sum(now.cores, own->cores);
        largest_bytes = jg_larger(largest_bytes, own->bytes);
    }
    now.bytes = jg_larger(now.bytes, largest_bytes);
    return now;
}

struct jg_host jg_host_of(struct jg_rank_set ranks)
{
    struct jg_host host = {.name = ranks.ranks[0]->host, .ranks = ranks};
    host.totals = jg_merge_host(ranks);
    host.now = now_of(ranks);
    host.limits = jg_limits_of_ranks(ranks);
    host.own_memory = jg_fullest_memory_limit(ranks);
    host.time = jg_fullest_time_limit(ranks);
    return host;
}
