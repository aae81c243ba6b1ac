#include "recording/suspects.h"

#include "base/number.h"

/* How much a thread tells of its rank. */
enum weight {
    TELLS_NOTHING,
    IS_IDLE,
    WAITS_FOR_OTHERS, /* in its own rank */
    IS_STUCK,
    WAITS_FOR_RANKS,
};

struct candidate {
    struct rank_key {
        int64_t recording, rank;
        int64_t index; /* of a thread that has no rank */
    } key;
    const struct jg_stalled_thread *thread;
    enum weight weight;
};

static bool waits_for_ranks(const struct jg_stalled_thread *thread)
{
    return jg_wait_is_for_ranks(jg_stalled_thread_wait(thread)) && thread->stopped != 1;
}

static bool delegates(enum jg_wait_kind wait)
{
    return wait == JG_WAIT_CHILD || wait == JG_WAIT_JOIN || wait == JG_WAIT_LOADER ||
           wait == JG_WAIT_POLL;
}

static enum weight weigh(const struct jg_stalled_thread *thread,
                         const struct jg_stalled_thread *main, const struct jg_stack_table *table)
{
    enum jg_wait_kind wait = jg_stalled_thread_wait(thread);
    bool is_of_user = jg_stack_is_of_user(table, (jg_stack)thread->stack);
    if (thread->aside == 1)
        return thread == main ? IS_IDLE : TELLS_NOTHING;
    if (thread != main && (!main || main->pid != thread->pid || !is_of_user ||
                           !delegates(jg_stalled_thread_wait(main)) ||
                           (thread->still != 1 && !waits_for_ranks(thread))))
        return TELLS_NOTHING;
    if (waits_for_ranks(thread))
        return WAITS_FOR_RANKS;
    if (thread->stack && !is_of_user && (wait == JG_WAIT_QUEUE || wait == JG_WAIT_PIPE))
        return IS_IDLE;
    return delegates(wait) && thread->stopped != 1 ? WAITS_FOR_OTHERS : IS_STUCK;
}

/* Returns the greatest weight. Of equals in a rank, the first that is stuck tells most, and the
 * last that waits for others, which is the nearest to them. */
static enum weight list_candidates(struct jg_map *candidates, const struct jg_buffer *threads,
                                   const struct jg_stack_table *table)
{
    const struct jg_stalled_thread *main = NULL;
    enum weight most = TELLS_NOTHING;
    int64_t index = 0;
    JG_EACH_ITEM (thread, threads, const struct jg_stalled_thread) {
        main = thread->main == 1 ? thread : main;
        enum weight weight = weigh(thread, main, table);
        bool has_rank = jg_known(thread->rank) && thread->aside != 1;
        struct rank_key key = {(int64_t)thread->recording, has_rank ? thread->rank : JG_UNKNOWN,
                               has_rank ? 0 : ++index};
        struct candidate *candidate =
            weight ? JG_MAP_GET(candidates, struct candidate, &key) : NULL;
        if (candidate && (weight > candidate->weight ||
                          (weight == candidate->weight && weight == WAITS_FOR_OTHERS)))
            *candidate = (struct candidate){key, thread, weight};
        most = weight > most ? weight : most;
    }
    return most;
}

static uint64_t key_of(const struct jg_stalled_thread *thread, const struct jg_stack_table *table)
{
    JG_AUTO_BUFFER key = {0};
    jg_stack stack = jg_stack_cut_at_place(table, (jg_stack)thread->stack);
    jg_buffer_printf(&key, "%u %d %d %s %s", stack, thread->stopped == 1, thread->ended == 1,
                     thread->wait, thread->function);
    if (!stack && !thread->function[0])
        jg_buffer_printf(&key, " %s %.*s", thread->name, (int)strcspn(thread->call, "["),
                         thread->call);
    return jg_hash(key.data, key.size);
}

/* Of ranks that all wait for each other, in equal numbers: a message has one sender and one
 * receiver, and a rank that has skipped a collective gets to the barrier at the end first. */
static int oddness(const struct jg_stalled_thread *thread)
{
    static const char *const endings[] = {"barrier", "finalize", "destroy", "wait_for_everyone"};
    if (jg_stalled_thread_wait(thread) == JG_WAIT_MESSAGE)
        return 2;
    for (size_t i = 0; i < JG_COUNT(endings); i++) {
        if (strcasestr(thread->function, endings[i]))
            return 1;
    }
    return 0;
}

static bool is_odder(const struct jg_suspect_group *group, const struct jg_suspect_group *other,
                     const struct jg_stack_table *table)
{
    const struct jg_stalled_thread *one = jg_group_member(group, 0),
                                   *another = jg_group_member(other, 0);
    if (jg_group_size(group) != jg_group_size(other))
        return jg_group_size(group) < jg_group_size(other);
    if (oddness(one) != oddness(another))
        return oddness(one) > oddness(another);
    return jg_stack_top(table, jg_stack_place(table, (jg_stack)one->stack)).line >
           jg_stack_top(table, jg_stack_place(table, (jg_stack)another->stack)).line;
}

static void blame(struct jg_suspects *suspects, const struct jg_stack_table *table)
{
    struct jg_suspect_group *oddest = NULL;
    bool has_stuck = false;
    JG_EACH_ITEM (group, &suspects->groups, struct jg_suspect_group) {
        bool waits = waits_for_ranks(jg_group_member(group, 0));
        group->is_blamed = !waits;
        suspects->has_waiting_rank |= waits;
        has_stuck |= !waits;
    }
    if (has_stuck && suspects->has_waiting_rank)
        return;
    JG_EACH_ITEM (group, &suspects->groups, struct jg_suspect_group) {
        group->is_blamed = false;
        if (jg_group_member(group, 0)->ended != 1 && (!oddest || is_odder(group, oddest, table)))
            oddest = group;
    }
    /* If all ranks wait at one place, nothing tells which of them holds up the rest. */
    if (oddest)
        oddest->is_blamed =
            has_stuck || jg_group_size(oddest) < suspects->count || suspects->count == 1;
}

static int blamed_then_largest(const void *a, const void *b)
{
    const struct jg_suspect_group *one = a, *other = b;
    if (one->is_blamed != other->is_blamed)
        return JG_COMPARE(other->is_blamed, one->is_blamed);
    /* A rank that has ended may simply have had less to do. */
    int order =
        JG_COMPARE(jg_group_member(one, 0)->ended == 1, jg_group_member(other, 0)->ended == 1);
    if (order == 0 && one->is_blamed)
        order = JG_COMPARE(jg_group_size(one), jg_group_size(other));
    else if (order == 0)
        order = JG_COMPARE(jg_group_size(other), jg_group_size(one));
    return order ? order : JG_COMPARE(jg_group_member(one, 0), jg_group_member(other, 0));
}

struct jg_suspects jg_suspects_find(const struct jg_buffer *threads,
                                    const struct jg_stack_table *table)
{
    struct jg_suspects suspects = {.threads = threads};
    JG_AUTO_MAP candidates = {0};
    JG_AUTO_MAP groups = {0};
    enum weight most = list_candidates(&candidates, threads, table);
    JG_EACH_ITEM (candidate, &candidates.items, const struct candidate) {
        if (!jg_known(candidate->key.rank) &&
            candidate->weight < (most < IS_STUCK ? most : IS_STUCK))
            continue;
        uint64_t key = key_of(candidate->thread, table);
        struct jg_suspect_group *group = JG_MAP_GET(&groups, struct jg_suspect_group, &key);
        if (group)
            jg_buffer_add(&group->members, &candidate->thread,
                          sizeof(const struct jg_stalled_thread *));
    }
    JG_EACH_ITEM (group, &groups.items, struct jg_suspect_group) {
        if (group->members.size > 0 && jg_buffer_push(&suspects.groups, group, sizeof *group))
            suspects.count += jg_group_size(group);
        else
            jg_buffer_free(&group->members);
    }
    blame(&suspects, table);
    jg_buffer_sort(&suspects.groups, sizeof(struct jg_suspect_group), blamed_then_largest);
    return suspects;
}

void jg_suspects_free(struct jg_suspects *suspects)
{
    JG_EACH_ITEM (group, &suspects->groups, struct jg_suspect_group)
        jg_buffer_free(&group->members);
    jg_buffer_free(&suspects->groups);
}

const struct jg_stalled_thread *jg_suspects_blamed(const struct jg_suspects *suspects)
{
    const struct jg_suspect_group *first = JG_ITEMS(&suspects->groups, struct jg_suspect_group);
    return suspects->count > 0 && first->is_blamed ? jg_group_member(first, 0) : NULL;
}

const struct jg_stalled_thread *jg_suspects_waiter(const struct jg_suspects *suspects,
                                                   const struct jg_stalled_thread *thread)
{
    int64_t pid = thread->main == 1 ? thread->parent : thread->pid;
    JG_EACH_ITEM (other, suspects->threads, const struct jg_stalled_thread) {
        if (other->pid == pid && other->recording == thread->recording && other->main == 1)
            return other->aside != 1 && other->function[0] &&
                           delegates(jg_stalled_thread_wait(other))
                       ? other
                       : NULL;
    }
    return NULL;
}
