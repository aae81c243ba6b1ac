#include "collect/tree/mapped.h"

#include "base/clock.h"

#define SHORTEST_DELAY_US (100 * JG_MILLISECOND)
#define LONGEST_DELAY_US (10 * JG_SECOND)

struct policy {
    int64_t smallest_mapper_kib; /* those with less are taken to map what a larger one does */
    int64_t tolerance_parts;     /* a doubt under one part in this many is not worth a look */
};

static const struct policy policies[] = {
    [JG_SHARED_MEMORY] = {.smallest_mapper_kib = 256, .tolerance_parts = 100},
    /* Every process maps a few MiB of the same libraries. */
    [JG_MAPPED_FILES] = {.smallest_mapper_kib = 32 * JG_KIB, .tolerance_parts = 10},
};

static int64_t resident_kib(const struct jg_mapped *mapped, const struct jg_memory *memory)
{
    return mapped->backing == JG_SHARED_MEMORY ? memory->shared : memory->files;
}

static bool is_mapper(const struct jg_mapped *mapped, const struct jg_member *member)
{
    return !member->gone && !member->share.borrows_address_space &&
           resident_kib(mapped, &member->memory) >= policies[mapped->backing].smallest_mapper_kib;
}

static void look(struct jg_mapped *mapped, struct jg_members *members, int64_t now_us)
{
    JG_AUTO_BUFFER mappers = {0};
    JG_EACH_MEMBER (member, members) {
        if (is_mapper(mapped, member))
            jg_buffer_add(&mappers, &member, sizeof(struct jg_member *));
    }
    double distinct =
        jg_pagemap_distinct_kib(members, JG_ITEMS(&mappers, struct jg_member *),
                                JG_ITEM_COUNT(&mappers, struct jg_member *), mapped->backing);
    int64_t seen = isnan(distinct) ? 0 : (int64_t)distinct;
    bool surprised = jg_distance(seen, mapped->seen_kib) > seen / 50;
    mapped->look_delay_us =
        surprised ? SHORTEST_DELAY_US
                  : jg_clamp(2 * mapped->look_delay_us, SHORTEST_DELAY_US, LONGEST_DELAY_US);
    mapped->next_look_us = now_us + mapped->look_delay_us;
    mapped->seen_kib = seen;
    mapped->doubt_kib = 0;
}

void jg_mapped_update(struct jg_mapped *mapped, struct jg_members *members,
                      struct jg_budget *budget, int64_t now_us)
{
    const struct policy *policy = &policies[mapped->backing];
    int64_t largest = 0;
    int64_t sum = 0;
    int64_t moved = 0;
    JG_EACH_MEMBER (member, members) {
        int64_t now = member->gone ? 0 : resident_kib(mapped, &member->memory);
        int64_t before = resident_kib(mapped, &member->memory_before);
        largest = jg_max(largest, now);
        sum += is_mapper(mapped, member) ? now : 0;
        if (jg_max(now, before) >= policy->smallest_mapper_kib)
            moved += jg_distance(now, before);
    }
    sum = jg_max(sum, largest);
    mapped->doubt_kib += moved;

    /* The truth lies between the largest and the sum. */
    int64_t tolerance = jg_max(largest / policy->tolerance_parts, JG_KIB);
    mapped->look_pending = sum - largest > tolerance && mapped->doubt_kib > tolerance;
    int64_t left_us = mapped->look_pending ? jg_budget_left(budget, now_us) : 0;
    bool settled =
        moved == 0 && mapped->backing == JG_SHARED_MEMORY && mapped->look_delay_us < JG_SECOND;
    if (settled ? left_us > 0 : left_us > budget->most / 3 && now_us >= mapped->next_look_us) {
        int64_t started_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID);
        look(mapped, members, now_us);
        budget->spent += jg_clock_us(CLOCK_THREAD_CPUTIME_ID) - started_us;
        mapped->look_pending = false;
    }
    mapped->seen_kib = jg_min(mapped->seen_kib, sum);
    mapped->total_kib = jg_max(mapped->seen_kib, largest);
}
