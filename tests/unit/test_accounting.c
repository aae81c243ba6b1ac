/* The totals of trees that exit while they are read. A model of the kernel takes its steps between
 * any two questions that the accounting asks, in thousands of seeded orders for each tree. */
#include <stdlib.h>

#include "base/clock.h"
#include "collect/tree/accounting.h"
#include "unit.h"

enum {
    ORDERS = 2000,
    MOST_PROCESSES = 10,
    WATCHER = 0,
    OUTSIDE = -1,
};

enum habit {
    WAITS = 0,
    LEAVES_EARLY = 1, /* it may exit before its children */
    ADOPTS = 2,       /* a subreaper */
    DISCARDS = 4,     /* SA_NOCLDWAIT */
    ENDS_NAMESPACE = 8 | LEAVES_EARLY | ADOPTS,
    HIDES_IO = 16,
};

struct role {
    int parent, habits;
};

/* A wait marks the child as dead, credits the parent, and only then releases the child's id. */
enum stage {
    UNBORN,
    RUNNING,
    ZOMBIE,
    DEAD,
    CREDITED,
    RELEASED,
    TOLD
};

struct process {
    struct role role;
    enum stage stage;
    int work_left;
    bool is_reaping, is_member, clock_lags;
    int64_t clock_us;
    struct jg_usage own, children; /* as in the kernel, `own` has the I/O of reaped children */
    struct jg_usage last_read;     /* without any child's */
    struct jg_usage alone;
};

static struct world {
    struct process all[MOST_PROCESSES];
    int count;
    struct jg_target target;
    uint64_t random;
    int steps_per_question; /* at most */
    struct jg_usage truth, dropped, told;
    struct jg_members members;
    struct jg_accounting accounting;
    int questions;
} world;

static int draw(int below)
{
    world.random = world.random * 6364136223846793005U + 1442695040888963407U;
    return (int)((world.random >> 33) % (uint64_t)below);
}

/* Ids fall as processes are born, as they do when they wrap. */
static pid_t pid_of(int index)
{
    return 1000 - index;
}

static struct process *process_of(pid_t pid)
{
    return &world.all[1000 - pid];
}

static void work(struct process *process)
{
    struct jg_usage used = {{0}};
    for (int i = 0; i < JG_COUNTS; i++)
        used.of[i] = 1 + draw(i <= JG_COUNT_SYSTEM_US ? 30000 : 100);
    used.of[JG_COUNT_CPU_US] += used.of[JG_COUNT_SYSTEM_US];
    jg_usage_add(&process->own, &used);
    jg_usage_add(&process->alone, &used);
    jg_usage_add(&world.truth, &used);
    process->clock_us = process->own.of[JG_COUNT_CPU_US];
}

static bool has_child(int index, enum stage from, enum stage to)
{
    for (int i = 1; i < world.count; i++) {
        const struct process *child = &world.all[i];
        if (child->role.parent == index && child->stage >= from && child->stage <= to)
            return true;
    }
    return false;
}

static void end(int index)
{
    struct process *process = &world.all[index];
    int heir = process->role.parent;
    while (heir > WATCHER && !(world.all[heir].role.habits & ADOPTS))
        heir = world.all[heir].role.parent;
    for (int i = 1; i < world.count; i++) {
        if (world.all[i].role.parent == index && world.all[i].stage <= ZOMBIE)
            world.all[i].role.parent = heir == WATCHER && world.target.attached ? OUTSIDE : heir;
    }
    /* The clock of one that has been running need not have moved yet. */
    const struct jg_member *member = jg_members_find(&world.members, pid_of(index));
    int64_t clock_us = process->clock_us;
    work(process);
    process->clock_lags = member && member->touched && member->stat.state == 'R' && draw(2);
    if (process->clock_lags)
        process->clock_us = clock_us;
    process->stage = ZOMBIE;
}

static bool run(int index)
{
    struct process *process = &world.all[index];
    if (process->work_left > 0) {
        process->work_left--;
        work(process);
        return true;
    }
    if (process->is_reaping || has_child(index, UNBORN, UNBORN))
        return false;
    if ((process->role.habits & ENDS_NAMESPACE) == ENDS_NAMESPACE)
        process->role.habits = ADOPTS | DISCARDS;
    if (!(process->role.habits & LEAVES_EARLY) && has_child(index, RUNNING, CREDITED))
        return false;
    end(index);
    return true;
}

static void credit(struct process *process, struct process *parent)
{
    struct jg_usage whole = process->own;
    jg_usage_add(&whole, &process->children);
    if (!parent || parent->role.habits & DISCARDS) {
        jg_usage_add(&world.dropped, &whole);
        return;
    }
    for (int i = 0; i < JG_COUNTS; i++)
        (i < JG_FIRST_IO_COUNT ? &parent->children : &parent->own)->of[i] += whole.of[i];
    parent->clock_lags = draw(2);
    parent->clock_us += !parent->clock_lags;
}

/* Returns whether the process could take a step. */
static bool step(int index)
{
    struct process *process = &world.all[index];
    struct process *parent =
        process->role.parent == OUTSIDE ? NULL : &world.all[process->role.parent];
    switch (process->stage) {
    case UNBORN:
        if (parent && parent->stage != RUNNING)
            return false;
        work(process);
        break;
    case RUNNING:
        return run(index);
    case ZOMBIE:
        if (parent && parent->is_reaping)
            return false;
        if (parent)
            parent->is_reaping = true;
        break;
    case DEAD:
        credit(process, parent);
        break;
    case CREDITED:
        if (parent && process->role.parent != WATCHER)
            parent->is_reaping = false;
        break;
    case RELEASED:
        if (process->role.parent == WATCHER) {
            world.told = world.all[WATCHER].children;
            jg_usage_add(&world.told, &world.all[WATCHER].own);
            world.all[WATCHER].is_reaping = false;
        }
        break;
    case TOLD:
        return false;
    }
    process->stage++;
    return true;
}

static void let_time_pass(void)
{
    world.questions++;
    for (int steps = draw(3) ? 0 : draw(world.steps_per_question + 1); steps > 0; steps--)
        step(1 + draw(world.count - 1));
}

static int64_t read_clock(clockid_t clock)
{
    let_time_pass();
    return process_of(clock)->stage < RELEASED ? process_of(clock)->clock_us : JG_UNKNOWN;
}

static int64_t whole_ticks(int64_t us)
{
    return us - us % jg_ticks_to_us(1);
}

static void read_member(struct jg_members *members, struct jg_member *member)
{
    (void)members;
    struct process *process = process_of(member->pid);
    let_time_pass();
    if (process->stage >= DEAD) {
        member->gone = true;
        return;
    }
    member->stat.state = process->stage == ZOMBIE ? 'Z' : 'R';
    member->stat.parent = pid_of(process->role.parent);
    member->stat.children = process->children;
    int64_t *children = member->stat.children.of;
    int64_t user_us = whole_ticks(children[JG_COUNT_CPU_US] - children[JG_COUNT_SYSTEM_US]);
    children[JG_COUNT_SYSTEM_US] = whole_ticks(children[JG_COUNT_SYSTEM_US]);
    children[JG_COUNT_CPU_US] = user_us + children[JG_COUNT_SYSTEM_US];
    for (int i = 0; i < JG_FIRST_IO_COUNT; i++)
        member->stat.own.of[i] = process->own.of[i];
    process->last_read = process->alone;
    member->touched = true;
    member->stale = false;

    let_time_pass(); /* I/O has a file of its own */
    member->hides_io = process->stage >= ZOMBIE || process->role.habits & HIDES_IO;
    for (int i = JG_FIRST_IO_COUNT; i < JG_COUNTS && !member->hides_io; i++)
        member->stat.own.of[i] = process->own.of[i];
}

static bool lingers(struct jg_members *members, struct jg_process_id process)
{
    (void)members;
    let_time_pass();
    return process_of(process.pid)->stage < RELEASED;
}

static bool has_all_reaped(void *context, struct jg_members *members)
{
    (void)context, (void)members;
    let_time_pass();
    return world.accounting.reaped.of[JG_COUNT_MINOR_FAULTS] ==
           world.all[WATCHER].children.of[JG_COUNT_MINOR_FAULTS];
}

static void discover(void)
{
    struct jg_members *members = &world.members;
    for (int i = 1; i < world.count; i++) {
        struct process *process = &world.all[i];
        int parent = process->role.parent;
        if (process->is_member || process->stage == UNBORN || process->stage >= DEAD ||
            (parent != WATCHER && !jg_members_find(members, pid_of(parent))))
            continue;
        struct jg_member *member = malloc(sizeof *member);
        assert_non_null(member);
        *member = (struct jg_member){.pid = pid_of(i),
                                     .clock = pid_of(i),
                                     .clock_us = process->clock_us,
                                     .stat.start_ticks = i};
        for (int file = 0; file < JG_MEMBER_FILES; file++)
            member->fds[file] = -1;
        members->all[members->count++] = members->buckets[member->pid] = member;
        process->is_member = true;
        read_member(members, member);
    }
}

/* In the collector's order: members, newcomers, the watcher's messages, the accounting. */
static void tick(void)
{
    static const struct jg_accounting_source source = {read_member, read_clock, lingers,
                                                       has_all_reaped, NULL};
    JG_EACH_MEMBER (member, &world.members)
        member->touched = false;
    JG_EACH_MEMBER (member, &world.members) {
        int64_t clock_us = read_clock(member->clock);
        if (clock_us != member->clock_us || member->stale) {
            member->clock_us = clock_us;
            read_member(&world.members, member);
        }
    }
    discover();
    let_time_pass();
    struct jg_accounting *accounting = &world.accounting;
    accounting->reaped = world.told;
    JG_EACH_MEMBER (member, &world.members) {
        const struct process *process = process_of(member->pid);
        if (process->stage == TOLD && process->role.parent == WATCHER)
            member->gone = member->reaped_by_watcher = true;
    }

    struct jg_accounting before = *accounting;
    jg_accounting_update(accounting, &world.members, &source);
    jg_members_sweep(&world.members);
    for (int i = 0; i < JG_COUNTS; i++) {
        assert_in_range(accounting->total.of[i], before.total.of[i], world.truth.of[i]);
        assert_true(accounting->total.of[i] - accounting->seen.of[i] >=
                    before.total.of[i] - before.seen.of[i]);
        assert_in_range(accounting->discarded.of[i] + accounting->missing.of[i], 0,
                        world.dropped.of[i]);
    }
    for (int i = 1; i < world.count; i++) {
        world.all[i].clock_us += world.all[i].clock_lags;
        world.all[i].clock_lags = false;
    }
}

static void begin(const struct role *roles, int count, int order)
{
    jg_buffer_free(&world.accounting.lingering);
    jg_members_free(&world.members);
    world = (struct world){.count = count + 1, .random = (uint64_t)order};
    world.target.main_pid = pid_of(1);
    world.members.target = &world.target;
    world.members.all = calloc(MOST_PROCESSES, sizeof(struct jg_member *));
    world.all[WATCHER].stage = RUNNING;
    for (int i = 0; i < count; i++)
        world.all[i + 1] = (struct process){.role = roles[i], .work_left = draw(4)};
}

static void start_everyone(void)
{
    for (int i = 1; i < world.count; i++)
        step(i);
    tick();
}

static bool has_ended(void)
{
    for (int i = 1; i < world.count; i++) {
        if (world.all[i].stage != TOLD)
            return false;
    }
    return true;
}

/* Roles are numbered from 1. Returns in how many orders it proved a loss. */
static int play(const struct role *roles, int count, bool is_attached)
{
    int losses = 0;
    for (int order = 0; order < ORDERS; order++) {
        begin(roles, count, order);
        world.target.attached = is_attached;
        if (order % 2)
            start_everyone();
        world.steps_per_question = 1 << draw(7);
        while (!has_ended())
            tick();
        tick();

        const struct jg_accounting *accounting = &world.accounting;
        for (int i = 0; i < JG_COUNTS; i++)
            assert_true(accounting->total.of[i] >= world.truth.of[i] - world.dropped.of[i]);
        for (int i = 0; i < JG_FIRST_IO_COUNT; i++) {
            int64_t read = 0;
            for (int index = 1; index < world.count; index++)
                read += world.all[index].last_read.of[i];
            assert_int_equal(accounting->seen.of[i], read);
        }
        losses += accounting->discarded.of[JG_COUNT_MINOR_FAULTS] > 0 ||
                  accounting->missing.of[JG_COUNT_MINOR_FAULTS] > 0;
    }
    return losses;
}

#define ROLES(...) (struct role[]){__VA_ARGS__}, (int)JG_COUNT(((struct role[]){__VA_ARGS__}))
#define PLAY(...) play(ROLES(__VA_ARGS__), false)

TEST(a_chain_counts_once)
{
    assert_int_equal(PLAY({0, WAITS}, {1, WAITS}, {2, WAITS}, {3, WAITS}, {4, WAITS}), 0);
}

TEST(a_tree_counts_once)
{
    assert_int_equal(
        PLAY({0, WAITS}, {1, WAITS}, {1, WAITS}, {2, WAITS}, {2, WAITS}, {3, WAITS}, {3, WAITS}),
        0);
}

TEST(orphans_and_left_zombies_count_once)
{
    assert_int_equal(
        PLAY({0, WAITS}, {1, LEAVES_EARLY}, {2, WAITS}, {3, WAITS}, {2, LEAVES_EARLY}, {5, WAITS}),
        0);
}

TEST(what_a_subreaper_adopts_counts_once)
{
    assert_int_equal(PLAY({0, WAITS}, {1, ADOPTS}, {2, WAITS}, {3, LEAVES_EARLY}, {4, LEAVES_EARLY},
                          {5, WAITS}, {4, WAITS}),
                     0);
}

TEST(a_parent_that_discards_is_found_out)
{
    assert_true(PLAY({0, WAITS}, {1, DISCARDS}, {2, WAITS}, {3, WAITS}, {2, WAITS}) > ORDERS / 2);
}

TEST(the_end_of_a_namespace_is_found_out)
{
    assert_true(PLAY({0, WAITS}, {1, ENDS_NAMESPACE}, {2, WAITS}, {2, LEAVES_EARLY}, {4, WAITS}) >
                ORDERS / 4);
}

TEST(orphans_of_an_attached_job_are_found_out)
{
    assert_true(play(ROLES({0, WAITS}, {1, LEAVES_EARLY}, {2, WAITS}, {3, WAITS}), true) > 0);
    assert_int_equal(play(ROLES({0, ADOPTS}, {1, LEAVES_EARLY}, {2, WAITS}, {3, WAITS}), true), 0);
}

TEST(io_that_a_parent_hides_is_not_written_off)
{
    assert_true(PLAY({0, WAITS}, {1, HIDES_IO}, {2, WAITS}, {1, DISCARDS}, {4, WAITS}, {5, WAITS}) >
                0);
}

static void finish(int index)
{
    while (step(index))
        continue;
}

TEST(a_discarded_child_is_not_offset_by_one_that_nobody_saw)
{
    begin(ROLES({0, WAITS}, {1, DISCARDS}, {2, WAITS}, {1, WAITS}), 0);
    for (int i = 1; i <= 3; i++)
        step(i);
    tick();
    struct jg_usage last_read = world.all[3].own;
    world.all[4].work_left = 50;
    finish(3);
    finish(4);
    tick();
    assert_memory_equal(&world.accounting.discarded, &last_read, sizeof last_read);
    assert_true(jg_members_find(&world.members, pid_of(2))->account.discards_children);
    assert_int_equal(world.accounting.total.of[JG_COUNT_MINOR_FAULTS] -
                         world.accounting.seen.of[JG_COUNT_MINOR_FAULTS],
                     world.all[4].own.of[JG_COUNT_MINOR_FAULTS]);
}

TEST(a_younger_process_with_the_parents_id_is_not_the_parent)
{
    begin(ROLES({0, WAITS}, {1, WAITS}, {1, WAITS}), 0);
    start_everyone();
    jg_members_find(&world.members, pid_of(2))->stat.parent = pid_of(3);
    finish(2);
    tick();
    assert_int_equal(world.accounting.discarded.of[JG_COUNT_MINOR_FAULTS], 0);
}

TEST(nothing_is_asked_again_while_nothing_ends)
{
    begin(ROLES({0, WAITS}, {1, WAITS}, {1, WAITS}, {1, WAITS}), 0);
    start_everyone();
    finish(4);
    tick();
    work(&world.all[2]);
    world.questions = 0;
    tick();
    int clocks = 3, files_of_the_one_that_ran = 2, messages = 1;
    assert_int_equal(world.questions, clocks + files_of_the_one_that_ran + messages);
}

RUN_TESTS(cmocka_unit_test(a_chain_counts_once), cmocka_unit_test(a_tree_counts_once),
          cmocka_unit_test(orphans_and_left_zombies_count_once),
          cmocka_unit_test(what_a_subreaper_adopts_counts_once),
          cmocka_unit_test(a_parent_that_discards_is_found_out),
          cmocka_unit_test(the_end_of_a_namespace_is_found_out),
          cmocka_unit_test(orphans_of_an_attached_job_are_found_out),
          cmocka_unit_test(io_that_a_parent_hides_is_not_written_off),
          cmocka_unit_test(a_discarded_child_is_not_offset_by_one_that_nobody_saw),
          cmocka_unit_test(a_younger_process_with_the_parents_id_is_not_the_parent),
          cmocka_unit_test(nothing_is_asked_again_while_nothing_ends))
