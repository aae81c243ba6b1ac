#include "analysis/catalog/grouping.h"

#include <stdlib.h>

#include "base/number.h"

struct member {
    struct jg_catalog_entry *entry;
    struct member *outer; /* the recording that encloses this one, or its original */
    size_t place;         /* in the catalog */
    size_t earlier;       /* 1 + the position of the previous start of the same rank, or 0 */
};

static const struct jg_identity *identity_of(const void *member)
{
    return &(*(struct member *const *)member)->entry->identity;
}

static int by_place(const void *a, const void *b)
{
    return JG_COMPARE((*(struct member *const *)a)->place, (*(struct member *const *)b)->place);
}

static int by_id_alone(const void *a, const void *b)
{
    return strcmp(identity_of(a)->id, identity_of(b)->id);
}

static int by_id(const void *a, const void *b)
{
    int order = by_id_alone(a, b);
    order = order ? order : JG_COMPARE(identity_of(b)->file_bytes, identity_of(a)->file_bytes);
    return order ? order : by_place(a, b);
}

static int by_key_and_start(const void *a, const void *b)
{
    int order = strcmp(identity_of(a)->key, identity_of(b)->key);
    order = order ? order : JG_COMPARE(identity_of(a)->started_us, identity_of(b)->started_us);
    return order ? order : by_place(a, b);
}

static int by_key_and_rank(const void *a, const void *b)
{
    int order = strcmp(identity_of(a)->key, identity_of(b)->key);
    order = order ? order : JG_COMPARE(identity_of(a)->rank, identity_of(b)->rank);
    return order ? order : by_key_and_start(a, b);
}

static struct member *outermost(struct member *member)
{
    while (member->outer)
        member = member->outer;
    return member;
}

static void find_copies_and_nested(struct member **all, size_t count)
{
    qsort(all, count, sizeof(struct member *), by_id);
    for (size_t i = 0; i < count; i++) {
        struct jg_catalog_entry *entry = all[i]->entry, wanted = {0};
        entry->is_copy = i > 0 && entry->identity.id[0] && by_id_alone(&all[i - 1], &all[i]) == 0;
        memcpy(wanted.identity.id, entry->identity.enclosing_id, sizeof wanted.identity.id);
        struct member **outer = bsearch(&(struct member *){&(struct member){.entry = &wanted}}, all,
                                        count, sizeof(struct member *), by_id_alone);
        entry->is_nested = !entry->is_copy && outer &&
                           jg_identity_encloses(identity_of(outer), &entry->identity) &&
                           outermost(*outer) != all[i];
        if (entry->is_nested)
            all[i]->outer = *outer;
        else if (entry->is_copy && outermost(all[i - 1]) != all[i])
            all[i]->outer = all[i - 1];
    }
}

static bool share_a_key(struct member *const *pair)
{
    return identity_of(pair)->key[0] &&
           strcmp(identity_of(pair)->key, identity_of(pair + 1)->key) == 0;
}

/* Leaves the members in the order of their keys and starts. */
static void find_repeated_ranks(struct member **all, size_t count)
{
    qsort(all, count, sizeof(struct member *), by_key_and_start);
    for (size_t i = 0; i < count; i++)
        all[i]->entry->job = i;
    qsort(all, count, sizeof(struct member *), by_key_and_rank);
    for (size_t i = 1; i < count; i++) {
        int64_t rank = identity_of(&all[i])->rank;
        if (share_a_key(&all[i - 1]) && jg_known(rank) && rank == identity_of(&all[i - 1])->rank)
            all[i]->earlier = all[i - 1]->entry->job + 1;
    }
    qsort(all, count, sizeof(struct member *), by_key_and_start);
}

static int64_t pause_before(struct member *const *member)
{
    return jg_or(identity_of(member)->started_us, 0) -
           jg_or(identity_of(member - 1)->started_us, 0);
}

static void make_job(struct member *const *members, size_t count)
{
    size_t first_place = SIZE_MAX;
    for (size_t i = 0; i < count; i++)
        first_place = members[i]->place < first_place ? members[i]->place : first_place;
    for (size_t i = 0; i < count; i++)
        members[i]->entry->job = first_place;
}

/* A rank that repeats means another attempt at the job, such as a requeue. That attempt began after
 * the longest pause between the two starts of the rank. */
static void split_attempts(struct member *const *all, size_t count)
{
    size_t first = 0;
    for (size_t i = 1; i <= count; i++) {
        size_t next = i;
        if (i < count && share_a_key(&all[i - 1]) && all[i]->earlier <= first)
            continue;
        for (size_t other = i < count && all[i]->earlier > first ? all[i]->earlier : i; other < i;
             other++)
            next = pause_before(&all[other]) > pause_before(&all[next]) ? other : next;
        make_job(all + first, next - first);
        first = next;
    }
}

static int by_job(const void *a, const void *b)
{
    const struct jg_catalog_entry *left = a, *right = b;
    int order = JG_COMPARE(left->job, right->job);
    order = order ? order : left->is_nested - right->is_nested;
    order = order ? order : JG_COMPARE(left->identity.rank, right->identity.rank);
    order = order ? order : JG_COMPARE(left->identity.started_us, right->identity.started_us);
    return order ? order : strcmp(left->path, right->path);
}

void jg_group_by_job(struct jg_catalog_entry *entries, size_t count)
{
    size_t outer_count = 0;
    JG_AUTO_BUFFER storage = {0};
    JG_AUTO_BUFFER order = {0};
    for (size_t i = 0; i < count; i++) {
        entries[i].job = i;
        jg_buffer_add(&storage, &(struct member){.entry = &entries[i], .place = i},
                      sizeof(struct member));
    }
    JG_EACH_ITEM (member, &storage, struct member)
        jg_buffer_add(&order, &member, sizeof(struct member *));
    if (count == 0 || storage.failed || order.failed)
        return;
    struct member **all = JG_ITEMS(&order, struct member *);
    find_copies_and_nested(all, count);
    for (size_t i = 0; i < count; i++) {
        if (!all[i]->outer)
            all[outer_count++] = all[i];
    }
    find_repeated_ranks(all, outer_count);
    split_attempts(all, outer_count);
    JG_EACH_ITEM (member, &storage, struct member)
        member->entry->job = outermost(member)->entry->job;
    qsort(entries, count, sizeof *entries, by_job);
}
