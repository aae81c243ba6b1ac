#include "analysis/job/shared_memory.h"

#include <stdlib.h>

/* A shared object, as one rank counted it. */
struct object_use {
    const struct jg_shared_object *object;
    const struct jg_rank *rank;
    size_t index; /* of the rank */
};

/* What one rank counted of the common objects, and its share of the duplicates among that. */
struct rank_share {
    double counted_bytes, duplicate_bytes;
};

/* The common objects: those that several ranks count. */
struct common {
    double counted_bytes;      /* summed over the ranks */
    double bytes, least_bytes; /* with each object once: the best estimate, and a lower bound */
};

static int by_object(const struct object_use *a, const struct object_use *b)
{
    int order = JG_COMPARE(a->object->inode, b->object->inode);
    order = order ? order : JG_COMPARE(a->object->device, b->object->device);
    return order ? order : strcmp(a->rank->boot_id, b->rank->boot_id);
}

static int by_object_and_start(const void *a, const void *b)
{
    const struct object_use *left = a, *right = b;
    int order = by_object(left, right);
    return order ? order : jg_compare_doubles(&left->rank->started_at, &right->rank->started_at);
}

/* How many uses, from the first on, are of one object. An inode that turns up after its last
 * user has ended may be another. */
static size_t count_users(const struct object_use *uses, size_t count)
{
    double end = uses->rank->started_at;
    size_t users = 0;
    for (; users < count && by_object(uses, &uses[users]) == 0; users++) {
        const struct jg_rank *rank = uses[users].rank;
        if (rank->started_at > end)
            break;
        end = jg_larger(end, rank->started_at + rank->totals.wall_seconds);
    }
    return users;
}

/* Each rank may count the whole object, or only the pages that the rank touched. */
static void add_object(struct common *common, struct rank_share *shares,
                       const struct object_use *uses, size_t users)
{
    double sum = 0, largest = 0, whole = 0;
    for (size_t i = 0; i < users; i++) {
        sum += (double)uses[i].object->counted_kib * JG_KIB;
        largest = jg_larger(largest, (double)uses[i].object->counted_kib * JG_KIB);
        whole = jg_larger(whole, (double)uses[i].object->whole_kib * JG_KIB);
    }
    double once = jg_smaller(sum, jg_larger(whole, largest));
    common->counted_bytes += sum;
    common->bytes += once;
    common->least_bytes += largest;
    for (size_t i = 0; i < users; i++) {
        double counted = (double)uses[i].object->counted_kib * JG_KIB;
        shares[uses[i].index].counted_bytes += counted;
        shares[uses[i].index].duplicate_bytes += counted * (sum - once) / sum;
    }
}

static struct common find_common(struct jg_rank *const *ranks, size_t count,
                                 struct rank_share *shares)
{
    JG_AUTO_BUFFER list = {0};
    for (size_t i = 0; i < count; i++) {
        JG_EACH_ITEM (object, &ranks[i]->objects, const struct jg_shared_object) {
            if (!isnan(ranks[i]->started_at))
                jg_buffer_add(&list, &(struct object_use){object, ranks[i], i},
                              sizeof(struct object_use));
        }
    }
    struct object_use *uses = JG_ITEMS(&list, struct object_use);
    size_t total = JG_ITEM_COUNT(&list, struct object_use);
    if (total > 1)
        qsort(uses, total, sizeof *uses, by_object_and_start);
    struct common common = {0};
    for (size_t at = 0, users; at < total; at += users) {
        users = count_users(&uses[at], total - at);
        if (users > 1)
            add_object(&common, shares, &uses[at], users);
    }
    return common;
}

/* How much of a rank's upper bound is due to common objects. At another time it may have held
 * nearly as much in private memory. */
static double bound_due_to_common(const struct jg_rank *rank, const struct rank_share *share)
{
    double above_own = rank->totals.tree.sampled_peak_bytes - rank->most_unshared_bytes;
    return jg_larger(jg_smaller(share->counted_bytes, above_own), 0);
}

/* Sums the parts of the ranks' peaks, less the bytes that are `duplicates`. An object does not
 * say which part it is in, so each part in turn gives up what it has beyond its largest rank's. */
static struct jg_peak_parts add_up_parts(struct jg_rank *const *ranks, size_t count,
                                         double duplicates)
{
    struct jg_peak_parts parts = {{0}};
    for (int part = JG_PART_SHARED; part < JG_PEAK_PARTS; part++) {
        double most = 0;
        for (size_t i = 0; i < count; i++) {
            parts.bytes[part] += jg_larger(ranks[i]->totals.peak_parts.bytes[part], 0);
            most = jg_larger(most, ranks[i]->totals.peak_parts.bytes[part]);
        }
        double removed = jg_smaller(duplicates, parts.bytes[part] - most);
        parts.bytes[part] -= removed;
        duplicates -= removed;
    }
    /* The rest is in one rank's files, and mapped by another. */
    parts.bytes[JG_PART_TMPFS] -= jg_smaller(duplicates, parts.bytes[JG_PART_TMPFS]);
    return parts;
}

struct total {
    double sum, most;
};

static void add(struct total *total, double value)
{
    total->sum = jg_sum(total->sum, value);
    total->most = jg_larger(total->most, value);
}

/* The sum without duplicates, and no less than the largest rank's figure. */
static double sum_without(struct total total, double removed)
{
    return jg_larger(total.sum - removed, total.most);
}

struct jg_joint_memory jg_joint_memory_find(struct jg_rank *const *ranks, size_t count)
{
    struct rank_share *shares = calloc(count, sizeof *shares);
    if (!shares)
        return (struct jg_joint_memory){NAN, NAN, NAN, NAN, {{NAN, NAN, NAN, NAN}}, 0, 0};
    struct common common = find_common(ranks, count, shares);
    struct total peak = {NAN, NAN}, possible = peak, mean = peak, shared = peak, unshared = peak;
    double mean_duplicates = 0, possible_duplicates = -common.bytes;
    for (size_t i = 0; i < count; i++) {
        struct jg_rank *rank = ranks[i];
        rank->duplicate_bytes = jg_larger(rank->duplicate_bytes, shares[i].duplicate_bytes);
        add(&peak, rank->totals.tree.peak_bytes);
        add(&possible, rank->totals.possible_peak_bytes);
        add(&mean, rank->totals.tree.mean_bytes);
        add(&shared, rank->totals.shared_peak_bytes);
        add(&unshared, rank->most_unshared_bytes);
        mean_duplicates +=
            shares[i].duplicate_bytes * jg_rank_shared_share(rank, rank->mean_shared_bytes);
        possible_duplicates += bound_due_to_common(rank, &shares[i]);
    }
    double duplicates = common.counted_bytes - common.bytes;
    possible_duplicates = jg_larger(possible_duplicates, 0);
    struct jg_joint_memory held = {
        .peak_bytes = jg_larger(sum_without(peak, duplicates), unshared.sum),
        .possible_bytes = sum_without(possible, possible_duplicates),
        .mean_bytes = sum_without(mean, mean_duplicates),
        .shared_bytes = sum_without(shared, duplicates),
        .parts = add_up_parts(ranks, count, duplicates),
        .possible_duplicate_bytes = possible.sum - sum_without(possible, possible_duplicates),
        .most_duplicate_bytes = common.counted_bytes - common.least_bytes,
    };
    free(shares);
    return held;
}
