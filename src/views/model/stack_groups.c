#include "views/model/stack_groups.h"

#include "analysis/code/places.h"

enum {
    /* Some differ from the rest if the rest are this many times as many. */
    USUAL_PER_ODD = 2,
    /* So many groups are tried as the usual one. */
    MOST_CANDIDATES = 8,
};

static const struct jg_stack_member *first_member(const struct jg_stack_group *group)
{
    return JG_ITEMS(&group->members, struct jg_stack_member);
}

static void add_threads(struct jg_stack_group *group, const struct jg_last_process *process,
                        const struct jg_thread_row *row)
{
    size_t count = JG_ITEM_COUNT(&group->members, struct jg_stack_member);
    struct jg_stack_member *member =
        count ? &JG_ITEMS(&group->members, struct jg_stack_member)[count - 1] : NULL;
    group->rank_count += !member || member->process.rank != process->rank;
    if (!member || member->process.stacks != process->stacks)
        member =
            jg_buffer_push(&group->members, &(struct jg_stack_member){*process, 0}, sizeof *member);
    if (!member)
        return;
    bool is_leader = row->key.is_main && !row->key.is_fork;
    member->threads += row->count;
    group->threads += row->count;
    group->by_state[row->key.state] += row->count;
    group->differs |= process->stacks->blamed == row->key.stack;
    group->main_threads += row->key.is_main;
    group->leaders += is_leader;
    group->commands += is_leader && process->stacks->row.pid == process->rank->pid;
    group->least_age_seconds =
        jg_smaller(count ? group->least_age_seconds : NAN, process->age_seconds);
    group->most_age_seconds = jg_larger(group->most_age_seconds, process->age_seconds);
}

static bool has_user_stacks(const struct jg_buffer *processes, const struct jg_code *code)
{
    JG_EACH_ITEM (process, processes, const struct jg_last_process) {
        if (jg_stack_is_of_user(&code->table, jg_last_stacks_choose(code, process->stacks)))
            return true;
    }
    return false;
}

/* Else it is a program's own, whose main thread is never idle: it may hang in a library. */
static bool is_of_worker(const struct jg_stack_table *table, struct jg_activity_key doing)
{
    return doing.is_fork || jg_stack_is_of_worker(table, doing.stack);
}

static void merge(struct jg_buffer *all, const struct jg_buffer *processes,
                  const struct jg_code *code)
{
    JG_AUTO_MAP groups = {0};
    bool hides_workers = has_user_stacks(processes, code);
    JG_EACH_ITEM (process, processes, const struct jg_last_process) {
        JG_EACH_ITEM (row, &process->stacks->threads, const struct jg_thread_row) {
            struct jg_stack_group_key key = {
                row->key.stack, process->has_ended,
                process->stacks->is_aside ||
                    jg_is_idle_thread(code, row->key,
                                      hides_workers && is_of_worker(&code->table, row->key))};
            struct jg_stack_group *group = JG_MAP_GET(&groups, struct jg_stack_group, &key);
            if (group)
                add_threads(group, process, row);
        }
    }
    JG_EACH_ITEM (group, &groups.items, struct jg_stack_group) {
        group->is_of_user = jg_stack_is_of_user(&code->table, group->key.stack);
        if (group->members.size == 0 || !jg_buffer_push(all, group, sizeof *group))
            jg_buffer_free(&group->members);
    }
}

static int most_telling_first(const void *a, const void *b)
{
    const struct jg_stack_group *one = a, *other = b;
    const int orders[] = {
        JG_COMPARE(other->differs, one->differs),
        one->differs ? JG_COMPARE(one->threads, other->threads) : 0,
        JG_COMPARE(one->key.is_idle, other->key.is_idle),
        JG_COMPARE(one->key.has_ended, other->key.has_ended),
        JG_COMPARE(other->is_of_user, one->is_of_user),
        JG_COMPARE(other->commands, one->commands),
        JG_COMPARE(other->leaders, one->leaders),
        JG_COMPARE(other->main_threads, one->main_threads),
        JG_COMPARE(other->threads, one->threads),
    };
    for (size_t i = 0; i < JG_COUNT(orders); i++) {
        if (orders[i])
            return orders[i];
    }
    return JG_COMPARE(one->key.stack, other->key.stack);
}

static const char *program_of(const struct jg_stack_table *table, jg_stack stack)
{
    while (jg_stack_top(table, stack).caller)
        stack = jg_stack_top(table, stack).caller;
    return jg_stack_top(table, stack).file;
}

static bool has_rank(const struct jg_stack_group *group, const struct jg_rank *rank)
{
    JG_EACH_ITEM (member, &group->members, const struct jg_stack_member) {
        if (member->process.rank == rank)
            return true;
    }
    return false;
}

static bool is_in_same_function(const struct jg_stack_table *table, const struct jg_stack_group *a,
                                const struct jg_stack_group *b)
{
    struct jg_code_frame one = jg_stack_top(table, jg_stack_place(table, a->key.stack)),
                         other = jg_stack_top(table, jg_stack_place(table, b->key.stack));
    return one.file == other.file && one.function == other.function &&
           a->key.has_ended == b->key.has_ended;
}

/* Peers are the main threads of one program, as a launcher starts them. A rank that has none in the
 * usual group may have left that program already. Those that poll in a loop agree only loosely, on
 * the function. */
static bool mark_odd_leaders(struct jg_stack_groups *groups, const struct jg_stack_group *usual,
                             const struct jg_stack_table *table, bool is_loose)
{
    const char *program = program_of(table, usual->key.stack);
    int64_t odd = 0, alike = 0;
    JG_EACH_ITEM (group, &groups->all, struct jg_stack_group) {
        bool is_alike = group == usual || (is_loose && is_in_same_function(table, group, usual));
        alike += is_alike ? group->leaders : 0;
        group->differs = !is_alike && group->leaders > 0 &&
                         (strcmp(program_of(table, group->key.stack), program) == 0 ||
                          (usual->commands > 1 && group->commands > 0 &&
                           !has_rank(usual, first_member(group)->process.rank)));
        odd += group->differs ? group->leaders : 0;
    }
    if (odd == 0 || USUAL_PER_ODD * odd > alike)
        return false;
    groups->usual = usual->key.stack;
    groups->usual_count = alike;
    groups->is_usual_loose = alike > usual->leaders;
    return true;
}

/* Where the main threads agree, a few ranks may still have a thread or a worker elsewhere. */
static void mark_rare_stacks(struct jg_stack_groups *groups)
{
    JG_AUTO_MAP all = {0};
    JG_AUTO_MAP odd = {0};
    JG_EACH_ITEM (group, &groups->all, const struct jg_stack_group) {
        JG_EACH_ITEM (member, &group->members, const struct jg_stack_member)
            (void)JG_MAP_GET(&all, size_t, &member->process.stacks->rank);
    }
    size_t most = JG_ITEM_COUNT(&all.items, size_t) / (USUAL_PER_ODD + 1);
    JG_EACH_ITEM (group, &groups->all, struct jg_stack_group) {
        group->differs = !group->key.is_idle && group->rank_count <= most;
        JG_EACH_ITEM (member, &group->members, const struct jg_stack_member) {
            if (group->differs)
                (void)JG_MAP_GET(&odd, size_t, &member->process.stacks->rank);
        }
    }
    JG_EACH_ITEM (group, &groups->all, struct jg_stack_group)
        group->differs &= JG_ITEM_COUNT(&odd.items, size_t) <= most;
}

static void mark_differences(struct jg_stack_groups *groups, const struct jg_stack_table *table)
{
    int tried = 0;
    JG_EACH_ITEM (usual, &groups->all, const struct jg_stack_group) {
        if (usual->leaders >= USUAL_PER_ODD && tried++ < MOST_CANDIDATES &&
            (mark_odd_leaders(groups, usual, table, true) ||
             mark_odd_leaders(groups, usual, table, false)))
            return;
    }
    mark_rare_stacks(groups);
}

struct jg_stack_groups jg_stack_groups_find(const struct jg_job *job, bool takes_all)
{
    JG_AUTO_BUFFER processes = {0};
    struct jg_stack_groups groups = {.left_out =
                                         jg_list_last_processes(&processes, job, takes_all)};
    merge(&groups.all, &processes, &job->code);
    jg_buffer_sort(&groups.all, sizeof(struct jg_stack_group), most_telling_first);
    JG_EACH_ITEM (process, &processes, const struct jg_last_process)
        groups.is_of_stall |= process->stacks->is_of_stall;
    if (!groups.is_of_stall)
        mark_differences(&groups, &job->code.table);
    jg_buffer_sort(&groups.all, sizeof(struct jg_stack_group), most_telling_first);
    return groups;
}

void jg_stack_groups_free(struct jg_stack_groups *groups)
{
    JG_EACH_ITEM (group, &groups->all, struct jg_stack_group)
        jg_buffer_free(&group->members);
    jg_buffer_free(&groups->all);
}

static int by_number(const void *a, const void *b)
{
    return JG_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

void jg_stack_group_list_ranks(struct jg_buffer *ranks, const struct jg_stack_group *group)
{
    JG_AUTO_MAP seen = {0};
    JG_EACH_ITEM (member, &group->members, const struct jg_stack_member) {
        int64_t rank = jg_last_process_rank(&member->process);
        if (jg_known(rank))
            (void)JG_MAP_GET(&seen, int64_t, &rank);
    }
    jg_buffer_clear(ranks);
    if (seen.items.size > 0)
        jg_buffer_add(ranks, seen.items.data, seen.items.size);
    jg_buffer_sort(ranks, sizeof(int64_t), by_number);
}
