#include "collect/tree/forks.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/tree/pagemap.h"

/* Faults worth less than this are taken for copies without a look: every fork starts with some. */
#define SMALL_KIB (2 * JG_KIB)
/* With this much in common any fault earns a look, since each can bring in a huge page. */
#define LARGE_KIB (32 * JG_KIB)

#define SHORTEST_DELAY_US (50 * JG_MILLISECOND)
#define BUSY_DELAY_US (200 * JG_MILLISECOND)
#define LONGEST_DELAY_US (10 * JG_SECOND)

/* The kernel maps this many pages of a file for one fault. */
enum {
    FAULT_AROUND_PAGES = 16
};

static int64_t common_kib(const struct jg_member *member)
{
    return jg_max(member->share.inherited_kib, member->share.lent_kib);
}

static void set_origin(struct jg_member *member, struct jg_member *origin)
{
    struct jg_member *former = member->share.origin;
    if (former && --former->share.forks == 0)
        former->share.lent_kib = 0;
    member->share.origin = origin;
    if (origin) {
        origin->share.forks++;
        origin->share.lent_kib = jg_max(
            origin->share.lent_kib, jg_min(member->share.inherited_kib, origin->memory.anonymous));
    } else {
        member->share.inherited_kib = 0;
    }
}

/* A process that ends or calls exec leaves the pages that it lent. Its eldest fork is charged for
 * them from then on, and stands in as the origin of the others. */
static void leave_family(struct jg_members *members, struct jg_member *leaver)
{
    struct jg_member *heir = NULL;
    JG_EACH_MEMBER (member, members) {
        if (leaver->share.forks == 0)
            break;
        if (member->share.origin != leaver)
            continue;
        if (!heir)
            member->share.inherited_kib =
                jg_min(member->share.inherited_kib, leaver->share.inherited_kib);
        member->share.borrows_address_space = false;
        set_origin(member, heir ? heir : leaver->share.origin);
        heir = heir ? heir : member;
    }
    set_origin(leaver, NULL);
    leaver->share = (struct jg_fork_share){0};
}

static bool could_be_origin(const struct jg_member *origin, const struct jg_member *child)
{
    return !origin->gone && origin->memory.anonymous > 0 &&
           origin->stat.stack_address == child->stat.stack_address;
}

/* The parent, unless that has ended or called exec. A relative is known by its stack. */
static struct jg_member *find_origin(const struct jg_members *members,
                                     const struct jg_member *child)
{
    struct jg_member *parent = jg_members_find(members, child->stat.parent);
    if (parent && parent->share.origin != child &&
        (could_be_origin(parent, child) ||
         (!child->stat.stack_address && parent->memory.anonymous > 0)))
        return parent;
    JG_EACH_MEMBER (member, members) {
        if (member == child || !child->stat.stack_address)
            break;
        if (could_be_origin(member, child))
            return member;
    }
    return NULL;
}

static void join_family(struct jg_members *members, struct jg_member *child)
{
    struct jg_member *origin = child->stat.forked ? find_origin(members, child) : NULL;
    if (!origin)
        return;
    const struct jg_memory *now = &origin->memory;
    const struct jg_memory *before = &origin->memory_before;
    struct jg_fork_share *share = &child->share;
    share->birth_kib = jg_max(now->anonymous, before->anonymous);
    share->inherited_kib = jg_min(child->memory.anonymous, share->birth_kib);
    if (now->high_water > before->high_water)
        share->birth_kib = jg_max(share->birth_kib, now->high_water - now->files - now->shared);
    /* Between vfork and exec a child has no pages of its own. */
    if (share->inherited_kib >= SMALL_KIB)
        share->borrows_address_space =
            syscall(SYS_kcmp, origin->pid, child->pid, KCMP_VM, 0, 0) == 0;
    set_origin(child, origin);
}

static int64_t unexplained_kib(int64_t faults, int64_t growth_kib, const struct jg_memory *before,
                               const struct jg_memory *now)
{
    int64_t mapped =
        jg_max(now->files - before->files, 0) + jg_max(now->shared - before->shared, 0);
    return jg_max(faults * jg_page_kib() - jg_max(growth_kib, 0) - mapped / FAULT_AROUND_PAGES, 0);
}

/* Faults that growth does not explain may have copied pages, and freed pages may be common ones. */
static void gather_doubt(struct jg_member *member)
{
    struct jg_fork_share *share = &member->share;
    const struct jg_memory *now = &member->memory;
    const struct jg_memory *before = &member->memory_before;
    int64_t growth = now->anonymous - (member->fresh ? share->inherited_kib : before->anonymous);
    share->inherited_kib = share->borrows_address_space
                               ? now->anonymous
                               : jg_min(share->inherited_kib, now->anonymous);
    share->lent_kib = jg_min(share->lent_kib, now->anonymous);
    if (share->borrows_address_space)
        return;

    int64_t common = common_kib(member);
    share->doubt_kib =
        jg_min(share->doubt_kib + unexplained_kib(member->new_faults, growth, before, now), common);
    share->wants_look |= share->doubt_kib >= SMALL_KIB ||
                         (common >= SMALL_KIB && -growth >= SMALL_KIB) ||
                         (common >= LARGE_KIB && member->new_faults > 0);
}

static int64_t small_copies_kib(const struct jg_member *member)
{
    return member->share.churns ? 0 : jg_min(member->share.doubt_kib, SMALL_KIB);
}

int64_t jg_forks_likely_copies_kib(const struct jg_member *member)
{
    return member->share.churns ? 0 : member->share.doubt_kib - small_copies_kib(member);
}

/* A share of the kernel's exact count is more precise than the tally alone, but only while that
 * count stands still. */
static int64_t common_in(struct jg_tally tally, int64_t before_kib, int64_t after_kib)
{
    double page_kib = (double)jg_page_kib();
    double resident = (double)jg_max(before_kib, after_kib) / page_kib;
    double zeros =
        tally.present > 1.1 * resident ? jg_smaller(tally.present - resident, tally.common) : 0;
    if (jg_distance(before_kib, after_kib) > after_kib / 50)
        return jg_min((int64_t)((tally.common - zeros) * page_kib), after_kib);
    return (int64_t)((tally.common - zeros) / (tally.present - zeros) * (double)after_kib);
}

static bool has_just_left(struct jg_members *members, struct jg_member *fork)
{
    struct jg_stat stat;
    if (jg_read_stat(fork->pid, &stat, &members->text) < 0 || !stat.forked)
        return true;
    return fork->hides_stack ? jg_member_read_memory(members, fork).anonymous == 0
                             : stat.stack_address != fork->stat.stack_address;
}

/* One that ended or called exec after its reading still counts in this tick, but shares nothing. */
static bool has_just_lost_a_fork(struct jg_members *members, const struct jg_member *member)
{
    JG_EACH_MEMBER (other, members) {
        if (other->share.origin == member && has_just_left(members, other))
            return true;
    }
    return false;
}

/* `late_kib` is for the faults since the tick's reading. The tally may have missed their copies,
 * and no later tick sees them, so those that it does not account for stay in doubt. */
static void settle_doubt(struct jg_fork_share *share, int64_t copied_kib, int64_t late_kib)
{
    if (share->doubt_kib >= SMALL_KIB)
        share->churns = copied_kib < share->doubt_kib / 2;
    int64_t doubt_kib = share->doubt_kib + late_kib;
    share->copied_kib += jg_clamp(copied_kib, 0, doubt_kib);
    share->doubt_kib = jg_clamp(doubt_kib - copied_kib, 0, late_kib);
    share->wants_look = share->doubt_kib >= SMALL_KIB;
}

static void look(struct jg_members *members, struct jg_member *member, int64_t now_us)
{
    struct jg_fork_share *share = &member->share;
    struct jg_tally tally = jg_pagemap_tally(members, member);
    /* It may have grown, or called exec, since its counters were read. */
    struct jg_memory before = member->memory;
    int64_t faults_before = member->new_faults;
    jg_member_read(members, member);
    share->wants_look = false;
    share->next_look_us = now_us + share->look_delay_us;
    if (member->gone || member->memory.anonymous < before.anonymous / 2) {
        member->gone = false; /* the next tick finds that out, and settles its accounts */
        member->stale = true;
        return;
    }
    if (tally.present == 0) {
        share->next_look_us = now_us + LONGEST_DELAY_US;
        share->churns = true;
        members->target->note(members->target->context, "memory",
                              "The page tables of a forked process are closed to us, so pages that "
                              "it copied from its parent are not counted.");
        return;
    }
    /* A real fork always keeps some page in common. This stands in for kcmp under seccomp. */
    if (tally.common == 0 && share->origin && !share->looked_at_as_leaf &&
        share->origin->stat.state == 'D') {
        share->borrows_address_space = true;
        return;
    }

    int64_t was_common = common_kib(member);
    int64_t common = common_in(tally, before.anonymous, member->memory.anonymous);
    int64_t copied = was_common - common;
    if (copied >= SMALL_KIB && has_just_lost_a_fork(members, member)) {
        member->stale = true;
        return;
    }
    int64_t growth = member->memory.anonymous - before.anonymous;
    int64_t late =
        unexplained_kib(member->new_faults - faults_before, growth, &before, &member->memory);
    settle_doubt(share, copied, jg_min(late, jg_max(was_common - share->doubt_kib, 0)));
    bool surprised = jg_distance(was_common, common) > jg_max(was_common / 50, SMALL_KIB);
    share->look_delay_us =
        surprised ? BUSY_DELAY_US
                  : jg_clamp(2 * share->look_delay_us, SHORTEST_DELAY_US, LONGEST_DELAY_US);
    share->next_look_us = now_us + share->look_delay_us;
    if (share->forks == 0) {
        share->inherited_kib = common;
        share->looked_at_as_leaf = true;
        return;
    }
    share->inherited_kib = jg_min(share->inherited_kib, common);
    share->lent_kib = common;
    JG_EACH_MEMBER (other, members)
        other->share.wants_look |=
            surprised && other->share.origin == member && !other->share.borrows_address_space;
}

/* A process that has just stopped copying is at its new size: the look that matters most. */
static bool has_settled(const struct jg_member *member)
{
    return member->new_faults == 0 && jg_forks_likely_copies_kib(member) > 0;
}

static bool lends_address_space(const struct jg_members *members, const struct jg_member *member)
{
    JG_EACH_MEMBER (other, members) {
        if (member->share.forks > 0 && other->share.origin == member &&
            other->share.borrows_address_space)
            return true;
    }
    return false;
}

static void look_where_in_doubt(struct jg_forks *forks, struct jg_members *members,
                                struct jg_budget *budget, int64_t now_us)
{
    for (;;) {
        int64_t left_us = jg_budget_left(budget, now_us);
        struct jg_member *worst = NULL;
        forks->looks_pending = false;
        JG_EACH_MEMBER (member, members) {
            if (!member->share.wants_look || member->gone || common_kib(member) == 0)
                continue;
            forks->looks_pending = true;
            bool due = has_settled(member)
                           ? left_us > 0
                           : left_us > budget->most / 3 && now_us >= member->share.next_look_us;
            if (due && (!worst || member->share.doubt_kib > worst->share.doubt_kib))
                worst = member;
        }
        if (!worst)
            return;
        int64_t started_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID);
        if (lends_address_space(members, worst))
            worst->share.wants_look = false;
        else
            look(members, worst, now_us);
        budget->spent += jg_clock_us(CLOCK_THREAD_CPUTIME_ID) - started_us;
    }
}

static int64_t inherited_kib(const struct jg_member *member)
{
    const struct jg_fork_share *share = &member->share;
    int64_t inherited = share->inherited_kib;
    /* A look cannot tell what it shares with its own forks from what it shares with its origin. */
    if (share->origin && share->forks > 0 && !share->looked_at_as_leaf)
        inherited = jg_min(inherited, share->origin->share.lent_kib);
    return jg_clamp(inherited - small_copies_kib(member), 0, member->memory.anonymous);
}

static void charge(struct jg_forks *forks, struct jg_members *members)
{
    forks->anonymous_kib = forks->swap_kib = forks->copied_kib = forks->likely_copies_kib = 0;
    int64_t origins_copies_kib = 0;
    /* Forks come after their origins, so going backwards meets them first. */
    for (size_t i = members->count; i-- > 0;) {
        struct jg_member *member = members->all[i];
        struct jg_fork_share *share = &member->share;
        /* What it has copied or freed since a fork lives on in its forks. */
        int64_t kept_by_forks = jg_max(
            share->largest_fork_kib - jg_max(share->lent_kib - small_copies_kib(member), 0), 0);
        share->largest_fork_kib = 0;
        member->charge_kib = 0;
        if (member->gone)
            continue;
        int64_t inherited = inherited_kib(member);
        member->charge_kib = member->memory.anonymous - inherited;
        forks->anonymous_kib += member->charge_kib + kept_by_forks;
        forks->copied_kib += share->origin ? jg_min(share->copied_kib, member->charge_kib) : 0;
        *(share->origin ? &forks->likely_copies_kib : &origins_copies_kib) +=
            jg_forks_likely_copies_kib(member);
        forks->swap_kib +=
            jg_max(member->memory.swap - (share->origin ? share->origin->memory.swap : 0), 0);
        if (share->origin)
            share->origin->share.largest_fork_kib =
                jg_max(share->origin->share.largest_fork_kib, inherited);
    }
    /* The last process to write to a common page has a fault too, but makes no copy. */
    forks->likely_copies_kib = jg_max(forks->likely_copies_kib, origins_copies_kib);
}

static void drop_leavers(struct jg_members *members, bool after_exec)
{
    JG_EACH_MEMBER (member, members) {
        bool left = member->gone || member->memory.anonymous == 0 ||
                    (after_exec ? member->fresh : member->share.origin && !member->stat.forked);
        if (left && (member->share.origin || member->share.forks > 0))
            leave_family(members, member);
    }
}

void jg_forks_update(struct jg_forks *forks, struct jg_members *members, struct jg_budget *budget,
                     int64_t now_us)
{
    drop_leavers(members, true);
    JG_EACH_MEMBER (member, members) {
        if (member->fresh && !member->gone && member->memory.anonymous > 0)
            join_family(members, member);
    }
    JG_EACH_MEMBER (member, members) {
        if (member->touched && !member->gone && common_kib(member) > 0)
            gather_doubt(member);
    }
    look_where_in_doubt(forks, members, budget, now_us);
    drop_leavers(members, false);
    charge(forks, members);
}
