#include "recording/blame_text.h"

#include "base/number.h"

void jg_describe_ranks(struct jg_buffer *out, const int64_t *ranks, size_t count, int64_t total)
{
    enum {
        MOST_RUNS = 8
    };
    size_t first = 0;
    for (int run = 0; run < MOST_RUNS && first < count; run++) {
        size_t last = first;
        while (last + 1 < count && ranks[last + 1] - 1 == ranks[last])
            last++;
        jg_buffer_printf(out, "%s%lld", run ? ", " : "", (long long)ranks[first]);
        if (last > first)
            jg_buffer_printf(out, "-%lld", (long long)ranks[last]);
        first = last + 1;
    }
    jg_buffer_add_text(out, (int64_t)first < total ? " and more" : "");
}

static void describe_call(struct jg_buffer *out, const struct jg_stalled_thread *thread)
{
    enum jg_wait_kind wait = jg_stalled_thread_wait(thread);
    if (wait == JG_WAIT_SLEEP)
        jg_buffer_add_text(out, ", asleep");
    else if (wait == JG_WAIT_LOCK && strcmp(thread->call, "futex") == 0)
        jg_buffer_add_text(out, ", waiting for a lock");
    else if (thread->call[0])
        jg_buffer_printf(out, ", in %s", thread->call);
}

void jg_describe_stalled_thread(struct jg_buffer *out, const struct jg_stalled_thread *thread,
                                const struct jg_stack_table *table, bool are_several)
{
    jg_stack stack = (jg_stack)thread->stack;
    const char *is = are_several ? "are" : "is", *waits = are_several ? "wait" : "waits";
    const char *what = thread->function[0] ? thread->function : thread->call;
    enum jg_wait_kind wait = jg_stalled_thread_wait(thread);
    if (thread->ended == 1) {
        jg_buffer_printf(out, "%s ended", are_several ? "have" : "has");
    } else if (thread->stopped == 1) {
        jg_buffer_printf(out, "%s been stopped by a signal%s%s", are_several ? "have" : "has",
                         stack ? " at " : "", stack ? jg_format_place(table, stack).text : "");
    } else if (!stack) {
        jg_buffer_printf(out, "%s%s%s", waits, *what ? " in " : "", what);
    } else if (jg_wait_is_for_ranks(wait) || (thread->function[0] && wait == JG_WAIT_LOADER)) {
        jg_buffer_printf(out, "%s in %s at %s", waits, what, jg_format_line(table, stack).text);
    } else if (thread->function[0]) {
        jg_buffer_printf(out, "%s at %s in %s", is, jg_format_line(table, stack).text, what);
    } else {
        jg_buffer_printf(out, "%s at %s", is, jg_format_place(table, stack).text);
        describe_call(out, thread);
    }
}

static int by_number(const void *a, const void *b)
{
    return JG_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Returns whether they are several. */
static bool name_members(struct jg_buffer *out, const struct jg_suspects *suspects,
                         const struct jg_suspect_group *group)
{
    const struct jg_stalled_thread *first = jg_group_member(group, 0);
    size_t count = jg_group_size(group);
    JG_AUTO_BUFFER ranks = {0};
    for (size_t i = 0; i < count; i++) {
        if (jg_known(jg_group_member(group, i)->rank))
            jg_buffer_add(&ranks, &jg_group_member(group, i)->rank, sizeof(int64_t));
    }
    jg_buffer_sort(&ranks, sizeof(int64_t), by_number);
    const struct jg_stalled_thread *waiter = jg_suspects_waiter(suspects, first);
    bool is_worker = waiter && jg_stalled_thread_wait(waiter) != JG_WAIT_CHILD;
    const char *part = first->main != 1 ? "thread" : is_worker ? "worker" : NULL;
    if (JG_ITEM_COUNT(&ranks, int64_t) == count) {
        if (part)
            jg_buffer_printf(out, count > 1 ? "%ss of " : "a %s of ", part);
        jg_buffer_add_text(out, count > 1 ? "ranks " : "rank ");
        jg_describe_ranks(out, JG_ITEMS(&ranks, int64_t), count, (int64_t)count);
    } else if (count > 1 && part) {
        jg_buffer_printf(out, "%zu %ss", count, part);
    } else if (count > 1) {
        jg_buffer_printf(out, "%zu %s processes", count, first->name);
    } else if (part && first->main == 1) {
        jg_buffer_printf(out, "a worker (pid %lld)", (long long)first->pid);
    } else {
        jg_buffer_printf(out, "%s%s (pid %lld)", part ? "a thread of " : "", first->name,
                         (long long)first->pid);
    }
    return count > 1;
}

void jg_describe_suspect_group(struct jg_buffer *out, const struct jg_suspects *suspects,
                               const struct jg_suspect_group *group,
                               const struct jg_stack_table *table)
{
    bool are_several = name_members(out, suspects, group);
    jg_buffer_add_byte(out, ' ');
    jg_describe_stalled_thread(out, jg_group_member(group, 0), table, are_several);
}

/* Where two groups are at one line, their callers tell them apart. */
static void describe_caller(struct jg_buffer *out, jg_stack stack, jg_stack other,
                            const struct jg_stack_table *table)
{
    bool is_at_same_line = stack && jg_stack_place(table, stack) == jg_stack_place(table, other);
    while (stack && jg_stack_place(table, stack) == jg_stack_place(table, other)) {
        stack = jg_stack_top(table, jg_stack_cut_at_place(table, stack)).caller;
        other = jg_stack_top(table, jg_stack_cut_at_place(table, other)).caller;
    }
    if (is_at_same_line && stack)
        jg_buffer_printf(out, ", called from %s", jg_format_line(table, stack).text);
}

static void describe_others(struct jg_buffer *out, const struct jg_suspects *suspects,
                            const struct jg_suspect_group *usual,
                            const struct jg_stack_table *table)
{
    const struct jg_suspect_group *odd = JG_ITEMS(&suspects->groups, struct jg_suspect_group);
    jg_stack odd_stack = (jg_stack)jg_group_member(odd, 0)->stack;
    jg_stack usual_stack = (jg_stack)jg_group_member(usual, 0)->stack;
    size_t count = jg_group_size(usual);
    describe_caller(out, odd_stack, usual_stack, table);
    jg_buffer_add_text(out, "; ");
    if (count == 1) {
        jg_describe_suspect_group(out, suspects, usual, table);
    } else {
        jg_buffer_printf(
            out, count + jg_group_size(odd) == suspects->count ? "the other %zu " : "%zu others ",
            count);
        jg_describe_stalled_thread(out, jg_group_member(usual, 0), table, true);
    }
    describe_caller(out, usual_stack, odd_stack, table);
}

void jg_describe_blame(struct jg_buffer *out, const struct jg_suspects *suspects,
                       const struct jg_stack_table *table)
{
    const struct jg_suspect_group *first = JG_ITEMS(&suspects->groups, struct jg_suspect_group);
    if (suspects->count == 0) {
        jg_buffer_add_text(out, "none of its processes could be read");
        return;
    }
    jg_describe_suspect_group(out, suspects, first, table);
    size_t more = 0;
    JG_EACH_ITEM (group, &suspects->groups, const struct jg_suspect_group) {
        more += group != first && group->is_blamed ? jg_group_size(group) : 0;
        if (group != first && !group->is_blamed) {
            if (more > 0)
                jg_buffer_printf(out, ", and %zu more %s elsewhere", more,
                                 more == 1 ? "is" : "are");
            describe_others(out, suspects, group, table);
            return;
        }
    }
    const struct jg_stalled_thread *waiter =
        jg_suspects_waiter(suspects, jg_group_member(first, 0));
    if (waiter) {
        jg_buffer_add_text(out, waiter->pid == jg_group_member(first, 0)->pid ? "; the main thread "
                                                                              : "; its parent ");
        jg_describe_stalled_thread(out, waiter, table, false);
    }
}
