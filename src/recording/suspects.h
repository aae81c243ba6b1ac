/* Who is to blame for a stall. Each rank, or else each process, is taken at the thread that tells
 * most of it. Those with equal stacks make a group, and the odd groups are blamed. */
#pragma once

#include "recording/stack_table.h"
#include "recording/stall.h"

enum {
    JG_BLAME_BYTES = 240
};

struct jg_suspect_group {
    uint64_t key;
    struct jg_buffer members; /* of const struct jg_stalled_thread *; never empty */
    bool is_blamed;
};

/* It borrows the threads. */
struct jg_suspects {
    const struct jg_buffer *threads;
    struct jg_buffer groups; /* of struct jg_suspect_group: the blamed first, then the largest */
    size_t count;            /* of all their members */
    bool has_waiting_rank;
};

/* Takes struct jg_stalled_thread, with those of a process together and parents first. */
struct jg_suspects jg_suspects_find(const struct jg_buffer *threads,
                                    const struct jg_stack_table *table);
void jg_suspects_free(struct jg_suspects *suspects);
#define JG_AUTO_SUSPECTS __attribute__((cleanup(jg_suspects_free))) struct jg_suspects

static inline size_t jg_group_size(const struct jg_suspect_group *group)
{
    return JG_ITEM_COUNT(&group->members, const struct jg_stalled_thread *);
}

static inline const struct jg_stalled_thread *jg_group_member(const struct jg_suspect_group *group,
                                                              size_t index)
{
    return JG_ITEMS(&group->members, const struct jg_stalled_thread *)[index];
}

/* The first that is blamed, or NULL. */
const struct jg_stalled_thread *jg_suspects_blamed(const struct jg_suspects *suspects);
/* The main thread that waits for a worker or for another thread to finish, or NULL. */
const struct jg_stalled_thread *jg_suspects_waiter(const struct jg_suspects *suspects,
                                                   const struct jg_stalled_thread *thread);
