#include "collect/tree/ledger.h"

#include <unistd.h>

#include "base/clock.h"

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
    /* The job's end comes by another way, and can overtake earlier messages. */
    for (int i = 0; i < JG_COUNTS; i++) {
        ledger->accounting.reaped.of[i] =
            jg_max(ledger->accounting.reaped.of[i], reaped->total.of[i]);
        ledger->left_out.of[i] = jg_max(ledger->left_out.of[i], reaped->left_out.of[i]);
    }
    ledger->watchers_faults = jg_max(ledger->watchers_faults, reaped->children_faults);
    if (reaped->pid != members->target->main_pid)
        return;
    int64_t children_faults = jg_minor_faults(&reaped->whole) - jg_minor_faults(&reaped->own);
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
           jg_minor_faults(&stat.children) > jg_minor_faults(&main->stat.children);
}

static void read_main(struct jg_ledger *ledger, struct jg_members *members)
{
    const struct jg_member *member =
        jg_members_find_even_if_gone(members, members->target->main_pid);
    if (!member || !member->touched || member->reaped_by_watcher)
        return;
    bool has_reaped = jg_minor_faults(&member->stat.children) > ledger->main_children_faults ||
                      has_reaped_meanwhile(ledger, members, member);
    struct jg_usage thread_io =
        has_reaped ? jg_member_thread_io(members, member) : (struct jg_usage){0};
    update_main(ledger, &member->stat.own, has_reaped ? &thread_io : NULL);
    ledger->main_children_faults = jg_minor_faults(&member->stat.children);
}

static struct jg_usage read_children(struct jg_members *members, pid_t pid)
{
    struct jg_stat stat;
    return jg_read_stat(pid, &stat, &members->text) == 0 ? stat.children : (struct jg_usage){0};
}

static int64_t read_watchers_faults(struct jg_members *members)
{
    return read_children(members, members->target->watcher_pid).of[JG_COUNT_MINOR_FAULTS];
}

/* A process is dead (X) from just before its parent is credited until just after. One that we can
 * no longer read, as under hidepid, lives on. */
static bool lingers(struct jg_members *members, struct jg_process_id process)
{
    clockid_t clock;
    struct jg_stat stat;
    return clock_getcpuclockid(process.pid, &clock) == 0 &&
           (jg_read_stat(process.pid, &stat, &members->text) < 0 ||
            stat.start_ticks == process.start_ticks);
}

static const struct jg_member *main_that_left(const struct jg_ledger *ledger,
                                              const struct jg_members *members)
{
    if (!members->target->attached || ledger->main_has_left)
        return NULL;
    const struct jg_member *main = jg_members_find_even_if_gone(members, members->target->main_pid);
    return main && main->gone && !main->reaped_by_watcher ? main : NULL;
}

/* The watcher reaps first and tells afterwards. */
static bool has_all_reaped(void *context, struct jg_members *members)
{
    const struct jg_ledger *ledger = context;
    if (members->target->attached)
        return !main_that_left(ledger, members);
    return read_watchers_faults(members) == ledger->watchers_faults;
}

/* An attached process is reaped by a stranger, whose totals then tell what it used last: unless
 * they grew by more than it can have used, because the stranger has waited for others too. */
static void take_attached_main(struct jg_ledger *ledger, struct jg_members *members,
                               const struct jg_member *main)
{
    struct jg_usage left = main->stat.own;
    jg_usage_add(&left, &main->stat.children);
    struct jg_usage now = read_children(members, ledger->outer_parent);
    int64_t more_us =
        now.of[JG_COUNT_CPU_US] - ledger->outer_at_start.of[JG_COUNT_CPU_US] -
        jg_max(left.of[JG_COUNT_CPU_US], ledger->accounting.shortfall.of[JG_COUNT_CPU_US]);
    int64_t runners =
        jg_min(main->stat.threads + (int64_t)members->count, sysconf(_SC_NPROCESSORS_ONLN));
    bool was_read_at_its_end = main->stat.state == 'Z' && main->stat.threads <= 1;
    if (!was_read_at_its_end && more_us <= (ledger->tick_us + jg_ticks_to_us(2)) * runners) {
        for (int i = 0; i < JG_FIRST_IO_COUNT; i++)
            left.of[i] = jg_max(left.of[i], now.of[i] - ledger->outer_at_start.of[i]);
        if (members->count == 1)
            ledger->main_own.of[JG_COUNT_CPU_US] += jg_max(more_us, 0);
    }
    jg_usage_add(&ledger->accounting.reaped, &left);
    ledger->main_has_left = true;
}

/* The watcher may have waited for children before the job began. A member that is still there
 * after the reading is not among them. */
static void find_watchers_faults(struct jg_ledger *ledger, struct jg_members *members)
{
    int64_t faults = read_watchers_faults(members);
    JG_EACH_MEMBER (member, members) {
        if (member->gone || !jg_known(jg_clock_us(member->clock)))
            return;
    }
    ledger->watchers_faults = jg_max(ledger->watchers_faults, faults);
}

static void find_losses(struct jg_ledger *ledger, const struct jg_members *members)
{
    const struct jg_accounting *accounting = &ledger->accounting;
    bool discards = jg_minor_faults(&accounting->discarded) > ledger->discarded_faults;
    ledger->discarded_faults = jg_minor_faults(&accounting->discarded);
    ledger->loses_children = discards;
    JG_EACH_MEMBER (member, members) {
        if (member->gone || !member->touched || member->is_ours)
            continue;
        const struct jg_member *parent = jg_members_find(members, member->stat.parent);
        if (parent && (parent->stat.ignores_children || parent->account.discards_children)) {
            discards = true;
            ledger->loses_children |= member->stat.state == 'R';
        }
    }
    /* What ends along with an attached process was most likely reaped by it. */
    bool misses = !ledger->main_has_left &&
                  (jg_minor_faults(&accounting->missing) > jg_minor_faults(&ledger->left_out) ||
                   accounting->missing.of[JG_COUNT_CPU_US] > ledger->left_out.of[JG_COUNT_CPU_US]);
    const struct jg_target *target = members->target;
    if (discards)
        target->note(target->context, "cpu",
                     "A process ignores SIGCHLD or has set SA_NOCLDWAIT, so the kernel drops its "
                     "children's CPU time. Only the part that samples saw is counted, so the job's "
                     "CPU time is a lower bound.");
    else if (misses)
        target->note(target->context, "cpu",
                     "Processes ended that no process of the job waited for, as at the end of a "
                     "PID namespace. Only the CPU time that samples saw is counted, so the total "
                     "is a lower bound.");
}

static int64_t hidden(const struct jg_accounting *accounting, enum jg_count count)
{
    return accounting->total.of[count] - accounting->seen.of[count];
}

void jg_ledger_update(struct jg_ledger *ledger, struct jg_members *members, bool only_ran)
{
    struct jg_accounting *accounting = &ledger->accounting;
    struct jg_accounting before = *accounting;
    if (!ledger->started && !members->target->attached)
        find_watchers_faults(ledger, members);

    struct jg_accounting_source source = {jg_member_read, jg_clock_us, lingers, has_all_reaped,
                                          ledger};
    if (!only_ran || !jg_accounting_add_cpu_time(accounting, members))
        jg_accounting_update(accounting, members, &source);
    read_main(ledger, members);
    const struct jg_member *main = main_that_left(ledger, members);
    if (main) {
        take_attached_main(ledger, members, main);
        jg_accounting_update(accounting, members, &source);
    }
    find_losses(ledger, members);

    if (!ledger->started && members->target->attached) {
        before = *accounting;
        ledger->tree_at_start = accounting->total;
        ledger->main_at_start = ledger->main_own;
        ledger->outer_parent = members->count > 0 ? members->all[0]->stat.parent : 0;
        ledger->outer_at_start = read_children(members, ledger->outer_parent);
    }
    ledger->started = true;
    for (int i = 0; i < JG_COUNTS; i++) {
        ledger->tree.of[i] = accounting->total.of[i] - ledger->tree_at_start.of[i];
        ledger->main.of[i] =
            jg_min(ledger->main_own.of[i] - ledger->main_at_start.of[i], ledger->tree.of[i]);
    }
    ledger->hidden_faults =
        hidden(accounting, JG_COUNT_MINOR_FAULTS) - hidden(&before, JG_COUNT_MINOR_FAULTS);
    ledger->hidden_system_us =
        hidden(accounting, JG_COUNT_SYSTEM_US) - hidden(&before, JG_COUNT_SYSTEM_US);
}
