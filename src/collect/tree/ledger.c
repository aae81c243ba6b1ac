#include "collect/tree/ledger.h"

#include <unistd.h>

static int64_t minor_faults(const struct jg_usage *usage)
{
    return usage->of[JG_COUNT_MINOR_FAULTS];
}

/* The kernel keeps a process's I/O and its reaped children's in one count. What that gained is
 * the process's own unless it reaped a child meanwhile; then its threads have to tell. */
static void update_main(struct jg_ledger *ledger, const struct jg_usage *reading,
                        const struct jg_usage *thread_io)
{
    for (int i = 0; i < JG_COUNTS; i++) {
        int64_t *own = &ledger->main_own.of[i];
        if (i < JG_FIRST_IO_COUNT)
            *own = jg_max(*own, reading->of[i]);
        else if (thread_io)
            *own = jg_max(*own, thread_io->of[i]);
        else
            *own += jg_max(reading->of[i] - ledger->main_reading.of[i], 0);
    }
    ledger->main_reading = *reading;
}

void jg_ledger_take_reaped(struct jg_ledger *ledger, struct jg_members *members,
                           const struct jg_reaped *reaped)
{
    for (int i = 0; i < JG_COUNTS; i++)
        ledger->reaped.of[i] = jg_max(ledger->reaped.of[i], reaped->total.of[i]);
    if (reaped->pid != members->target->main_pid)
        return;
    int64_t children_faults = minor_faults(&reaped->whole) - minor_faults(&reaped->own);
    struct jg_usage reading = reaped->whole;
    for (int i = 0; i < JG_FIRST_IO_COUNT && children_faults > 0; i++)
        reading.of[i] = reaped->own.of[i];
    update_main(ledger, &reading,
                children_faults > ledger->main_children_faults ? &reaped->own : NULL);
}

/* Its I/O is read after its other counters, and a child that it reaped in between is in that alone.
 * Asking costs a read, so it is done only where much is at stake. */
static bool has_reaped_meanwhile(const struct jg_ledger *ledger, struct jg_members *members,
                                 const struct jg_member *main)
{
    int64_t gained = 0;
    for (int i = JG_FIRST_IO_COUNT; i < JG_COUNTS; i++)
        gained = jg_max(gained, main->stat.own.of[i] - ledger->main_reading.of[i]);
    struct jg_stat stat;
    return gained >= JG_MIB && members->count > 1 &&
           jg_read_stat(main->pid, &stat, &members->text) == 0 &&
           minor_faults(&stat.children) > minor_faults(&main->stat.children);
}

static void read_main(struct jg_ledger *ledger, struct jg_members *members)
{
    const struct jg_member *member = jg_members_find(members, members->target->main_pid);
    if (!member || !member->touched)
        return;
    bool has_reaped = minor_faults(&member->stat.children) > ledger->main_children_faults ||
                      has_reaped_meanwhile(ledger, members, member);
    struct jg_usage thread_io =
        has_reaped ? jg_member_thread_io(members, member) : (struct jg_usage){0};
    update_main(ledger, &member->stat.own, has_reaped ? &thread_io : NULL);
    ledger->main_children_faults = minor_faults(&member->stat.children);
}

static struct jg_usage read_outer_parent(struct jg_ledger *ledger, struct jg_members *members)
{
    struct jg_stat stat;
    return jg_read_stat(ledger->outer_parent, &stat, &members->text) == 0 ? stat.children
                                                                          : (struct jg_usage){0};
}

/* An attached process is reaped by a stranger, whose totals then tell what it used last: unless
 * they grew by more than it can have used, because the stranger has waited for others too. */
static void recover_last_moments(struct jg_ledger *ledger, struct jg_members *members,
                                 const struct jg_member *main, struct jg_usage *left)
{
    struct jg_usage now = read_outer_parent(ledger, members);
    int64_t more_us = now.of[JG_COUNT_CPU_US] - ledger->outer_at_start.of[JG_COUNT_CPU_US] -
                      left->of[JG_COUNT_CPU_US];
    int64_t runners =
        jg_min(main->stat.threads + (int64_t)members->count, sysconf(_SC_NPROCESSORS_ONLN));
    if (more_us <= 0 || more_us > (ledger->tick_us + jg_ticks_to_us(2)) * runners)
        return;
    for (int i = 0; i < JG_FIRST_IO_COUNT; i++)
        left->of[i] = jg_max(left->of[i], now.of[i] - ledger->outer_at_start.of[i]);
    if (members->count == 1)
        ledger->main_own.of[JG_COUNT_CPU_US] += more_us;
}

static void hand_over(struct jg_ledger *ledger, struct jg_members *members, struct jg_member *gone)
{
    struct jg_usage left = gone->stat.own;
    jg_usage_add(&left, &gone->stat.children);
    jg_usage_add(gone->stat.ignores_children ? &ledger->uncollected : &left, &gone->unclaimed);
    if (gone->reaped_by_watcher)
        return;
    if (members->target->attached && gone->pid == members->target->main_pid)
        recover_last_moments(ledger, members, gone, &left);
    struct jg_member *parent = jg_members_find_even_if_gone(members, gone->stat.parent);
    if (parent)
        jg_usage_add(&parent->unclaimed, &left);
    else if (members->target->attached)
        jg_usage_add(&ledger->uncollected, &left);
}

/* Every process has page faults, so a parent that waited for a child shows the child's. One that
 * does not ignores SIGCHLD, and the kernel has thrown the child's use away. */
static void settle(struct jg_ledger *ledger, struct jg_members *members, struct jg_member *parent)
{
    jg_member_read(members, parent);
    if (parent->gone)
        return;
    int64_t owed = parent->claimed_faults + minor_faults(&parent->unclaimed);
    if (minor_faults(&parent->stat.children) < owed)
        jg_usage_add(&ledger->uncollected, &parent->unclaimed);
    else
        parent->claimed_faults = owed;
    parent->unclaimed = (struct jg_usage){0};
}

static void account_for_the_gone(struct jg_ledger *ledger, struct jg_members *members)
{
    /* Children first, so that what they leave reaches a parent that is gone too. */
    bool any = false;
    for (size_t i = members->count; i-- > 0;) {
        struct jg_member *member = members->all[i];
        if (!member->gone && minor_faults(&member->unclaimed) > 0)
            settle(ledger, members, member);
        if (member->gone)
            hand_over(ledger, members, member);
        any |= member->gone;
    }
    if (!any)
        return;
    JG_EACH_MEMBER (member, members) {
        const struct jg_member *parent = jg_members_find_even_if_gone(members, member->stat.parent);
        member->stale |= parent && parent->gone; /* it has a new one */
    }
}

/* Not its `new_faults`: those of a second reading in the last tick came after that tick's sum. */
static int64_t take_seen_faults(struct jg_member *member)
{
    int64_t before = member->summed_faults;
    member->summed_faults = minor_faults(&member->stat.own);
    return jg_max(member->summed_faults - before, 0) + member->last_faults;
}

void jg_ledger_update(struct jg_ledger *ledger, struct jg_members *members)
{
    /* Summed before any parent is read again: it may have reaped a child that we still count. */
    struct jg_usage total = ledger->reaped;
    int64_t seen_faults = 0;
    JG_EACH_MEMBER (member, members) {
        seen_faults += take_seen_faults(member);
        if (member->gone)
            continue;
        jg_usage_add(&total, &member->stat.own);
        jg_usage_add(&total, &member->stat.children);
    }
    read_main(ledger, members);
    account_for_the_gone(ledger, members);
    jg_usage_add(&total, &ledger->uncollected);

    if (!ledger->started && members->target->attached) {
        ledger->tree_at_start = total;
        ledger->main_at_start = ledger->main_own;
        ledger->outer_parent = members->count > 0 ? members->all[0]->stat.parent : 0;
        ledger->outer_at_start = read_outer_parent(ledger, members);
    }
    ledger->started = true;
    int64_t faults_before = minor_faults(&ledger->tree);
    for (int i = 0; i < JG_COUNTS; i++) {
        ledger->tree.of[i] = jg_max(ledger->tree.of[i], total.of[i] - ledger->tree_at_start.of[i]);
        ledger->main.of[i] =
            jg_min(ledger->main_own.of[i] - ledger->main_at_start.of[i], ledger->tree.of[i]);
    }
    ledger->hidden_faults = jg_max(minor_faults(&ledger->tree) - faults_before - seen_faults, 0);
}
