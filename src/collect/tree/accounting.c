#include "collect/tree/accounting.h"

enum {
    /* While processes keep ending, proofs of loss wait for a later tick. */
    MOST_PASSES = 3,
    /* Where the kernel accounts natively, as on s390, the clock and the credit need not agree. */
    CPU_PARTS_PER_DOUBT = 100,
};

static bool is_short(const struct jg_accounting *accounting)
{
    return jg_minor_faults(&accounting->shortfall) > 0 ||
           accounting->shortfall.of[JG_COUNT_CPU_US] >
               accounting->total.of[JG_COUNT_CPU_US] / CPU_PARTS_PER_DOUBT;
}

/* Every process has page faults, so a parent that waited for a child shows the child's. */
static bool has_reaped(const struct jg_member *member)
{
    return jg_minor_faults(&member->stat.children) != member->account.children_faults;
}

/* A parent's I/O is read after its other counters, so it alone shows a reap in between. */
static bool may_be_in_parents_io(const struct jg_members *members, const struct jg_member *zombie)
{
    const struct jg_member *parent = jg_members_find(members, zombie->stat.parent);
    if (!parent)
        return false;
    if (!jg_member_is_alive(parent))
        return true; /* it has another by now */
    bool has_io = false;
    for (int i = JG_FIRST_IO_COUNT; i < JG_COUNTS; i++) {
        if (zombie->stat.own.of[i] > parent->stat.own.of[i] - parent->account.own.of[i])
            return false;
        has_io |= zombie->stat.own.of[i] > 0;
    }
    return has_io;
}

static bool may_have_ended(const struct jg_accounting *accounting, const struct jg_members *members)
{
    JG_EACH_MEMBER (member, members) {
        if (member->gone || has_reaped(member) ||
            (member->stat.state == 'Z' && may_be_in_parents_io(members, member)))
            return true;
    }
    return jg_minor_faults(&accounting->reaped) != accounting->summed_reaped_faults ||
           is_short(accounting);
}

/* NULL if it has ended, since the child may then have gone to any ancestor. */
static struct jg_member *live_parent(const struct jg_members *members,
                                     const struct jg_member *child)
{
    struct jg_member *parent = jg_members_find(members, child->stat.parent);
    bool is_it = parent && parent->stat.start_ticks <= child->stat.start_ticks;
    return is_it && parent->stat.state != 'Z' ? parent : NULL;
}

/* Strangers adopt an attached job's orphans. A stale reading may name a parent that has ended. */
static bool had_left_the_job(const struct jg_members *members, const struct jg_member *member)
{
    return members->target->attached && member->pid != members->target->main_pid &&
           !member->stale && !jg_members_find_even_if_gone(members, member->stat.parent);
}

static void write_off(struct jg_usage *losses, const struct jg_member *member)
{
    jg_usage_add(losses, &member->stat.own);
    jg_usage_add(losses, &member->stat.children);
}

static void close_accounts(struct jg_accounting *accounting, struct jg_members *members,
                           const struct jg_accounting_source *source, bool asks_parents)
{
    JG_EACH_MEMBER (member, members) {
        if (!member->gone || member->account.is_closed)
            continue;
        member->account.is_closed = true;
        if (member->reaped_by_watcher)
            continue;
        struct jg_member *parent = live_parent(members, member);
        struct jg_process_id process = {member->pid, member->stat.start_ticks};
        if (source->lingers(members, process))
            jg_buffer_add(&accounting->lingering, &process, sizeof process);
        else if (had_left_the_job(members, member))
            write_off(&accounting->missing, member);
        else if (parent && asks_parents)
            member->account.awaits_parent = parent->stale = true;
    }
}

static void forget_credited(struct jg_accounting *accounting, struct jg_members *members,
                            const struct jg_accounting_source *source)
{
    size_t kept = 0;
    JG_EACH_ITEM (process, &accounting->lingering, struct jg_process_id) {
        if (source->lingers(members, *process))
            JG_ITEMS(&accounting->lingering, struct jg_process_id)[kept++] = *process;
    }
    accounting->lingering.size = kept * sizeof(struct jg_process_id);
}

/* Parents come first, so each member that is still there was so after its ancestors' readings. An
 * unchanged clock shows that for a sleeper. It does not for a process that runs, whose clock lags,
 * or for a zombie, whose clock outlasts the credit to its parent. Returns whether none was gone.
 */
static bool read_again(struct jg_members *members, const struct jg_accounting_source *source,
                       bool everyone)
{
    bool all_are_there = true;
    bool has_read = false;
    JG_EACH_MEMBER (member, members) {
        if (member->gone)
            continue;
        member->stale |= everyone || member->stat.state == 'Z' || (has_read && member->touched) ||
                         source->clock_us(member->clock) != member->clock_us;
        if (!member->stale)
            continue;
        source->read(members, member);
        has_read = true;
        all_are_there &= !member->gone && !member->stale;
    }
    return all_are_there;
}

static void raise_own(struct jg_accounting *accounting, struct jg_member *member)
{
    struct jg_usage own = member->stat.own;
    own.of[JG_COUNT_MINOR_FAULTS] += member->last_faults;
    for (int i = 0; i < JG_COUNTS; i++) {
        int64_t gain = jg_max(own.of[i] - member->account.own.of[i], 0);
        member->account.own.of[i] += gain;
        /* A gain in I/O may be that of a reaped child, which the total has already. */
        if (i < JG_FIRST_IO_COUNT) {
            accounting->seen.of[i] += gain;
            accounting->total.of[i] += gain;
        }
    }
}

/* The parent ignores SIGCHLD or has set SA_NOCLDWAIT, which /proc does not show. */
static void write_off_discarded(struct jg_accounting *accounting, struct jg_members *members)
{
    JG_EACH_MEMBER (child, members) {
        if (!child->account.awaits_parent)
            continue;
        child->account.awaits_parent = false;
        struct jg_member *parent = live_parent(members, child);
        if (!parent || parent->stale || has_reaped(parent) ||
            jg_minor_faults(&child->stat.own) == 0)
            continue;
        parent->account.discards_children = true;
        write_off(&accounting->discarded, child);
    }
}

static void add_up(struct jg_accounting *accounting, struct jg_members *members)
{
    struct jg_usage sum = accounting->reaped;
    jg_usage_add(&sum, &accounting->discarded);
    jg_usage_add(&sum, &accounting->missing);
    int64_t reapers = 0;
    bool io_is_hidden = false;
    JG_EACH_MEMBER (member, members) {
        raise_own(accounting, member);
        if (member->gone)
            continue;
        jg_usage_add(&sum, &member->account.own);
        jg_usage_add(&sum, &member->stat.children);
        member->account.children_faults = jg_minor_faults(&member->stat.children);
        if (member->account.children_faults > 0) {
            reapers++;
            io_is_hidden |= member->hides_io || member->is_ours;
        }
    }
    accounting->summed_reaped_faults = jg_minor_faults(&accounting->reaped);

    /* Children's user and system time are each cut to whole ticks. */
    int64_t cut_us = reapers > 0 ? jg_ticks_to_us(reapers) : 0;
    struct jg_usage unshown = {{[JG_COUNT_CPU_US] = 2 * cut_us, [JG_COUNT_SYSTEM_US] = cut_us}};
    for (int i = 0; i < JG_COUNTS; i++) {
        accounting->total.of[i] = jg_max(accounting->total.of[i], sum.of[i]);
        bool is_known = i < JG_FIRST_IO_COUNT || !io_is_hidden;
        accounting->shortfall.of[i] =
            is_known ? jg_max(accounting->total.of[i] - sum.of[i] - unshown.of[i], 0) : 0;
    }
}

/* As when a pid namespace ends. All that ended must have been
 * credited before anyone is read, and nothing more may end. */
static void write_off_shortfall(struct jg_accounting *accounting, struct jg_members *members,
                                const struct jg_accounting_source *source)
{
    if (accounting->lingering.size > 0 || !source->has_all_reaped(source->context, members))
        return;
    bool all_are_there = read_again(members, source, true);
    add_up(accounting, members);
    if (all_are_there && is_short(accounting)) {
        jg_usage_add(&accounting->missing, &accounting->shortfall);
        accounting->shortfall = (struct jg_usage){0};
    }
}

static void mark_orphans(struct jg_members *members)
{
    JG_EACH_MEMBER (member, members) {
        const struct jg_member *parent = jg_members_find_even_if_gone(members, member->stat.parent);
        member->stale |= parent && parent->gone; /* it has a new one */
    }
}

bool jg_accounting_add_cpu_time(struct jg_accounting *accounting, struct jg_members *members)
{
    if (is_short(accounting) ||
        jg_minor_faults(&accounting->reaped) != accounting->summed_reaped_faults)
        return false;
    JG_EACH_MEMBER (member, members) {
        if (member->touched)
            raise_own(accounting, member);
    }
    return true;
}

void jg_accounting_update(struct jg_accounting *accounting, struct jg_members *members,
                          const struct jg_accounting_source *source)
{
    if (!may_have_ended(accounting, members)) {
        add_up(accounting, members);
        return;
    }
    forget_credited(accounting, members, source);
    bool all_are_there = false;
    for (int pass = 0; pass < MOST_PASSES && !all_are_there; pass++) {
        close_accounts(accounting, members, source, true);
        all_are_there = read_again(members, source, false);
    }
    write_off_discarded(accounting, members);
    add_up(accounting, members);
    if (all_are_there && is_short(accounting))
        write_off_shortfall(accounting, members, source);
    close_accounts(accounting, members, source, false);
    mark_orphans(members);
}
