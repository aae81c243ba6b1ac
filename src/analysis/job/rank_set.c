#include "analysis/job/rank_set.h"

#include <stdlib.h>

int jg_ranks_by_host(const struct jg_rank *a, const struct jg_rank *b)
{
    return strcmp(a->host, b->host);
}

int jg_ranks_by_cgroup(const struct jg_rank *a, const struct jg_rank *b)
{
    int order = jg_ranks_by_host(a, b);
    return order ? order : strcmp(a->allocation.cgroup, b->allocation.cgroup);
}

int jg_ranks_by_step(const struct jg_rank *a, const struct jg_rank *b)
{
    int order = JG_COMPARE(a->launch, b->launch);
    return order ? order : strcmp(a->allocation.launch, b->allocation.launch);
}

struct jg_rank_set jg_rank_set_of(const struct jg_buffer *ranks)
{
    return (struct jg_rank_set){JG_ITEMS(ranks, struct jg_rank *),
                                JG_ITEM_COUNT(ranks, struct jg_rank *)};
}

static int compare(const void *a, const void *b, void *context)
{
    const struct jg_rank *left = *(struct jg_rank *const *)a, *right = *(struct jg_rank *const *)b;
    int order = (*(jg_rank_order **)context)(left, right);
    return order ? order : JG_COMPARE(left, right);
}

void jg_rank_set_sort(struct jg_rank_set set, jg_rank_order *order)
{
    if (set.count > 1)
        qsort_r(set.ranks, set.count, sizeof(struct jg_rank *), compare, &order);
}

struct jg_rank_set jg_rank_set_sorted(struct jg_buffer *storage, struct jg_rank_set set,
                                      jg_rank_order *order)
{
    jg_buffer_add(storage, set.ranks, set.count * sizeof(struct jg_rank *));
    jg_rank_set_sort(jg_rank_set_of(storage), order);
    return jg_rank_set_of(storage);
}

struct jg_rank_set jg_rank_set_take(struct jg_rank_set *set, jg_rank_order *order)
{
    struct jg_rank_set taken = {set->ranks, 1};
    while (taken.count < set->count && order(taken.ranks[0], taken.ranks[taken.count]) == 0)
        taken.count++;
    *set = (struct jg_rank_set){set->ranks + taken.count, set->count - taken.count};
    return taken;
}

static bool is_worker(const struct jg_rank *rank)
{
    return !jg_known(rank->ranks) || !jg_known(rank->rank);
}

void jg_rank_set_find_spans(struct jg_rank_set step)
{
    jg_rank_set_sort(step, jg_ranks_by_host);
    while (step.count > 0) {
        struct jg_rank_set host = jg_rank_set_take(&step, jg_ranks_by_host);
        double from = NAN, until = NAN;
        for (size_t i = 0; i < host.count; i++) {
            struct jg_rank *rank = host.ranks[i];
            rank->from = rank->started_at;
            rank->until = rank->started_at + rank->totals.wall_seconds;
            from = jg_smaller(from, rank->from);
            until = jg_larger(until, rank->until);
        }
        for (size_t i = 0; i < host.count; i++) {
            if (!is_worker(host.ranks[i])) {
                host.ranks[i]->from = from;
                host.ranks[i]->until = until;
            }
        }
    }
}

static bool starts_with(const struct jg_rank *other, const struct jg_rank *rank)
{
    return other == rank ||
           (!is_worker(other) && !is_worker(rank) && jg_ranks_by_step(other, rank) == 0);
}

/* As in `srun sh -c 'jobgauge run a; jobgauge run b'`, where a quick rank begins b while a slow one
 * still ends a. */
static bool may_precede_in_its_tasks(const struct jg_rank *other, const struct jg_rank *rank)
{
    return !is_worker(other) && !is_worker(rank) && other->launch != rank->launch &&
           rank->allocation.launch[0] &&
           strcmp(other->allocation.launch, rank->allocation.launch) == 0;
}

static bool runs_at_start_of(const struct jg_rank *other, const struct jg_rank *rank)
{
    if (may_precede_in_its_tasks(other, rank))
        return other->from <= rank->from &&
               other->until - rank->from >
                   jg_smaller(rank->until - rank->from, other->until - other->from) / 2;
    return starts_with(other, rank) || (other->from <= rank->from && rank->from < other->until);
}

/* A new set can only begin when a step or a worker starts. */
bool jg_concurrent_sets_next(struct jg_concurrent_sets *sets)
{
    struct jg_rank_set host = sets->host;
    while (sets->next > 0 && sets->next < host.count &&
           starts_with(host.ranks[sets->next - 1], host.ranks[sets->next]))
        sets->next++;
    jg_buffer_clear(&sets->storage);
    for (size_t i = 0; sets->next < host.count && i < host.count; i++) {
        if (runs_at_start_of(host.ranks[i], host.ranks[sets->next]))
            jg_buffer_add(&sets->storage, &host.ranks[i], sizeof(struct jg_rank *));
    }
    sets->next++;
    sets->current = jg_rank_set_of(&sets->storage);
    if (sets->current.count == 0)
        jg_buffer_free(&sets->storage);
    return sets->current.count > 0;
}
