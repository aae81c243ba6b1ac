#include "analysis/job/shared_memory.h"

#include <stdlib.h>

/* One rank's count of a shared object. */
struct claim {
    const struct jg_shared_object *object;
    const struct jg_rank *rank;
    size_t index; /* of the rank */
};

/* A rank's part in the objects that others count too. */
struct stake {
    double counted_bytes, twice_bytes;
};

/* The objects that several ranks count, each once. */
struct common {
    double counted_bytes; /* by all ranks */
    double bytes, least_bytes;
};

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_object(const struct claim *a, const struct claim *b)
{
    int order = compare(a->object->inode, b->object->inode);
    order = order ? order : compare(a->object->device, b->object->device);
    return order ? order : strcmp(a->rank->boot_id, b->rank->boot_id);
}

static int by_object_and_start(const void *a, const void *b)
{
    const struct claim *left = a, *right = b;
    int order = by_object(left, right);
    return order ? order : jg_compare_doubles(&left->rank->started_at, &right->rank->started_at);
}

/* How many claims, from the first on, are to one object. An inode that turns up after its last
 * user has ended may be another. */
static size_t count_users(const struct claim *claims, size_t count)
{
    double end = claims->rank->started_at;
    size_t users = 0;
    for (; users < count && by_object(claims, &claims[users]) == 0; users++) {
        const struct jg_rank *rank = claims[users].rank;
        if (rank->started_at > end)
            break;
        end = jg_larger(end, rank->started_at + rank->totals.wall_seconds);
    }
    return users;
}

/* Its users may each count all of it, or each the pages that it touched. */
static void add_object(struct common *common, struct stake *stakes, const struct claim *claims,
                       size_t users)
{
    double sum = 0, largest = 0, whole = 0;
    for (size_t i = 0; i < users; i++) {
        sum += (double)claims[i].object->counted_kib * JG_KIB;
        largest = jg_larger(largest, (double)claims[i].object->counted_kib * JG_KIB);
        whole = jg_larger(whole, (double)claims[i].object->whole_kib * JG_KIB);
    }
    double once = jg_smaller(sum, jg_larger(whole, largest));
    common->counted_bytes += sum;
    common->bytes += once;
    common->least_bytes += largest;
    for (size_t i = 0; i < users; i++) {
        double counted = (double)claims[i].object->counted_kib * JG_KIB;
        stakes[claims[i].index].counted_bytes += counted;
        stakes[claims[i].index].twice_bytes += counted * (sum - once) / sum;
    }
}

static struct common find_common(struct jg_rank *const *ranks, size_t count, struct stake *stakes)
{
    JG_AUTO_BUFFER list = {0};
    for (size_t i = 0; i < count; i++) {
        JG_EACH_ITEM (object, &ranks[i]->objects, const struct jg_shared_object) {
            if (!isnan(ranks[i]->started_at))
                jg_buffer_add(&list, &(struct claim){object, ranks[i], i}, sizeof(struct claim));
        }
    }
    struct claim *claims = JG_ITEMS(&list, struct claim);
    size_t total = JG_ITEM_COUNT(&list, struct claim);
    if (total > 1)
        qsort(claims, total, sizeof *claims, by_object_and_start);
    struct common common = {0};
    for (size_t at = 0, users; at < total; at += users) {
        users = count_users(&claims[at], total - at);
        if (users > 1)
            add_object(&common, stakes, &claims[at], users);
    }
    return common;
}

/* How much of a rank's upper bound is due to common objects. At another time it may have held
 * nearly as much without them. */
static double bound_due_to_common(const struct jg_rank *rank, const struct stake *stake)
{
    double above_own = rank->totals.tree.sampled_peak_bytes - rank->most_unshared_bytes;
    return jg_larger(jg_smaller(stake->counted_bytes, above_own), 0);
}

/* An object does not say which part it is in. No part is less than one rank's. */
static struct jg_peak_parts add_up_parts(struct jg_rank *const *ranks, size_t count, double twice)
{
    struct jg_peak_parts parts = {{0}};
    for (int part = JG_PART_SHARED; part < JG_PEAK_PARTS; part++) {
        double most = 0;
        for (size_t i = 0; i < count; i++) {
            parts.bytes[part] += jg_larger(ranks[i]->totals.peak_parts.bytes[part], 0);
            most = jg_larger(most, ranks[i]->totals.peak_parts.bytes[part]);
        }
        double less = jg_smaller(twice, parts.bytes[part] - most);
        parts.bytes[part] -= less;
        twice -= less;
    }
    /* The rest is in one rank's files, and mapped by another. */
    parts.bytes[JG_PART_TMPFS] -= jg_smaller(twice, parts.bytes[JG_PART_TMPFS]);
    return parts;
}

struct total {
    double sum, most;
};

static void add(struct total *total, double value)
{
    total->sum = jg_sum_at_most(total->sum, value, INFINITY);
    total->most = jg_larger(total->most, value);
}

/* Ranks together hold no less than one of them. */
static double sum_less(struct total total, double less)
{
    return jg_larger(total.sum - less, total.most);
}

/* Each rank's own advice takes the node's other ranks to be like it, with nothing in common. That
 * guess is now needed only for those that left no recording. */
static double advise_for_node(struct jg_rank *const *ranks, size_t count,
                              const struct stake *stakes, double common_bytes)
{
    struct total apart = {NAN, NAN};
    double known = 0, advice = NAN;
    for (size_t i = 0; i < count; i++) {
        add(&apart, ranks[i]->advice.need.bytes - bound_due_to_common(ranks[i], &stakes[i]));
        known += !isnan(ranks[i]->advice.need.bytes);
    }
    for (size_t i = 0; i < count; i++) {
        const struct jg_memory_need *need = &ranks[i]->advice.need;
        double missing = jg_larger(need->ranks - known, 0);
        double on_node = apart.sum + common_bytes + missing * (apart.most + common_bytes / known);
        advice = jg_larger(advice, jg_advice_for_memory(need, need->bytes * need->ranks - on_node));
    }
    return advice;
}

struct jg_held jg_held_together(struct jg_rank *const *ranks, size_t count)
{
    struct stake *stakes = calloc(count, sizeof *stakes);
    if (!stakes)
        return (struct jg_held){NAN, NAN, NAN, NAN, {{NAN, NAN, NAN, NAN}}, NAN, 0};
    struct common common = find_common(ranks, count, stakes);
    struct total peak = {NAN, NAN}, possible = peak, mean = peak, shared = peak, unshared = peak,
                 advice = peak;
    double mean_twice = 0, possible_twice = -common.bytes;
    for (size_t i = 0; i < count; i++) {
        struct jg_rank *rank = ranks[i];
        rank->twice_bytes = jg_larger(rank->twice_bytes, stakes[i].twice_bytes);
        add(&peak, rank->totals.tree.peak_bytes);
        add(&possible, rank->totals.possible_peak_bytes);
        add(&mean, rank->totals.tree.mean_bytes);
        add(&shared, rank->totals.shared_peak_bytes);
        add(&advice, rank->advice.memory_bytes);
        add(&unshared, rank->most_unshared_bytes);
        mean_twice += stakes[i].twice_bytes * jg_rank_shared_share(rank, rank->mean_shared_bytes);
        possible_twice += bound_due_to_common(rank, &stakes[i]);
    }
    double twice = common.counted_bytes - common.bytes;
    possible_twice = jg_larger(possible_twice, 0);
    struct jg_held held = {
        .peak_bytes = jg_larger(sum_less(peak, twice), unshared.sum),
        .possible_bytes = sum_less(possible, possible_twice),
        .mean_bytes = sum_less(mean, mean_twice),
        .shared_bytes = sum_less(shared, twice),
        .parts = add_up_parts(ranks, count, twice),
        .advice_bytes =
            jg_rank_advises_for_node(ranks[0])
                ? jg_smaller(advice.most, advise_for_node(ranks, count, stakes, common.bytes))
                : jg_larger(jg_advice_less(advice.sum, possible_twice), advice.most),
        .most_twice_bytes = common.counted_bytes - common.least_bytes,
    };
    free(stakes);
    return held;
}
