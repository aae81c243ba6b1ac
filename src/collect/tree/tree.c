/* The collector for a command's whole process tree. It runs the parts in this folder in turn. */
#include "collect/tree/tree.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "collect/tree/largest.h"
#include "collect/tree/state.h"

/* Under 0.2 s, so that every state which lasts that long is read. */
#define LONGEST_GAP_US (170 * JG_MILLISECOND)
/* A sleeping process wakes us when it runs, but can fork unnoticed. */
#define LONGEST_SLEEPING_GAP_US (500 * JG_MILLISECOND)
#define LONGEST_REST_US (10 * JG_SECOND)
#define ASLEEP_AFTER_US (80 * JG_MILLISECOND)

enum {
    /* Probes hurry if memory could move by this part of the peak, and this much, in a full gap. */
    NOTABLE_PARTS = 30,
    NOTABLE_KIB = 4 << 10,
    /* Then they slow down, to this many in the time for which it has been calm. */
    PROBES_PER_CALM = 6,
    /* A job is asleep while it uses less than this part of a core. */
    ASLEEP_PARTS = 200,
    READINGS_PER_SLEEP = 4,
};

static void close_tree(void *state)
{
    struct jg_tree *tree = state;
    jg_discovery_close(&tree->discovery);
    jg_memory_close(&tree->memory);
    jg_close(&tree->wakeups.signal_fd);
    jg_ledger_free(&tree->ledger);
    jg_members_free(&tree->members);
    free(tree);
}

/* By the clock that stamps files. */
static int64_t find_beginning(const struct jg_tree *tree)
{
    int64_t now_us = jg_clock_us(CLOCK_REALTIME_COARSE);
    if (!tree->members.target->attached)
        return now_us;
    return now_us - tree->boot_to_start_us + jg_ticks_to_us(tree->discovery.main_start_ticks);
}

static void *open_tree(const struct jg_target *target, struct jg_frame *frame,
                       struct jg_error *error)
{
    struct jg_tree *tree = calloc(1, sizeof *tree);
    if (!tree) {
        jg_fail(error, ENOMEM, "cannot start");
        return NULL;
    }
    tree->wakeups.signal_fd = -1;
    tree->moved_us = JG_UNKNOWN;
    tree->boot_to_start_us = jg_clock_us(CLOCK_BOOTTIME);
    tree->host_cpus = sysconf(_SC_NPROCESSORS_ONLN);
    jg_members_init(&tree->members, target);
    int status = jg_discovery_open(&tree->discovery, &tree->members, error);
    jg_memory_open(&tree->memory, target, find_beginning(tree));
    if (status < 0) {
        close_tree(tree);
        return NULL;
    }
    if (!tree->members.has_io)
        target->note(target->context, "io", "This kernel does not count the I/O of processes.");
    JG_EACH_MEMBER (member, &tree->members)
        member->cpu_at_attach_us = target->attached ? member->stat.own.of[JG_COUNT_CPU_US] : 0;
    jg_tree_add_series(tree, frame);
    return tree;
}

void jg_tree_watch_shm(struct jg_tree *tree)
{
    const struct jg_target *target = tree->members.target;
    if (*jg_process_root())
        return; /* those processes are not this machine's */
    tree->memory.objects.watch =
        jg_shm_watch_start(target->attached ? target->main_pid : target->watcher_pid,
                           tree->memory.objects.stored.began_unix_us);
}

static struct jg_process_row row_of(const struct jg_tree *tree, const struct jg_member *member,
                                    int64_t end_us)
{
    struct jg_process_row row = {
        .pid = member->pid,
        .count = 1,
        .start_us =
            jg_clamp(jg_ticks_to_us(member->stat.start_ticks) - tree->boot_to_start_us, 0, end_us),
        .end_us = end_us,
        .peak_kib = member->peak_kib,
        .cpu_us = member->stat.own.of[JG_COUNT_CPU_US] - member->cpu_at_attach_us,
    };
    jg_text_copy(row.name, sizeof row.name, member->stat.name);
    return row;
}

void jg_tree_put_processes(const struct jg_tree *tree, struct jg_buffer *out)
{
    struct jg_breakdown all = tree->ended;
    JG_EACH_MEMBER (member, &tree->members) {
        struct jg_process_row row = row_of(tree, member, tree->now_us);
        if (!member->is_ours)
            jg_breakdown_add(&all, &row);
    }
    jg_breakdown_put(&all, out);
}

void jg_tree_take_reaped(struct jg_tree *tree, const struct jg_reaped *reaped)
{
    jg_ledger_take_reaped(&tree->ledger, &tree->members, reaped);
    bool is_largest =
        reaped->largest_resident_kib >
        jg_max(tree->largest_reaped_kib, tree->memory.estimate.departed.largest_resident);
    tree->largest_reaped_kib = jg_max(tree->largest_reaped_kib, reaped->largest_resident_kib);
    tree->has_news = true;

    struct jg_member *member = jg_members_find_even_if_gone(&tree->members, reaped->pid);
    if (!member)
        return;
    member->gone = member->reaped_by_watcher = true;
    member->stat.wait_status = reaped->wait_status;
    member->stat.is_killed = false;
    bool had_children =
        reaped->whole.of[JG_COUNT_MINOR_FAULTS] > reaped->own.of[JG_COUNT_MINOR_FAULTS];
    member->last_resident_kib = is_largest && !had_children ? reaped->largest_resident_kib : 0;
    member->last_faults = jg_max(
        reaped->own.of[JG_COUNT_MINOR_FAULTS] - member->stat.own.of[JG_COUNT_MINOR_FAULTS], 0);
    for (int i = JG_COUNT_CPU_US; i <= JG_COUNT_SYSTEM_US; i++)
        member->stat.own.of[i] = jg_max(member->stat.own.of[i], reaped->own.of[i]);
    if (reaped->name[0])
        jg_text_copy(member->stat.name, sizeof member->stat.name, reaped->name);
}

static void take_all_reaped(struct jg_tree *tree)
{
    struct jg_reaped reaped;
    int fd = tree->members.target->reaped_fd;
    while (fd >= 0 && read(fd, &reaped, sizeof reaped) == sizeof reaped)
        jg_tree_take_reaped(tree, &reaped);
}

static void update_memory(struct jg_tree *tree, struct jg_memory_occasion occasion)
{
    struct jg_memory_meter *memory = &tree->memory;
    int64_t gap_us = jg_max(tree->now_us - tree->previous_us, 1);
    occasion.from_us = tree->previous_us;
    occasion.to_us = tree->now_us;
    occasion.largest_reaped_kib = tree->largest_reaped_kib;
    jg_memory_update(memory, &tree->members, &tree->ledger, &occasion);
    JG_EACH_MEMBER (member, &tree->members) {
        if (member->touched || member->gone)
            member->peak_kib = jg_max(member->peak_kib, jg_memory_peak_of_member(memory, member));
    }
    int64_t notable_kib = jg_max(memory->estimate.figures.peak / NOTABLE_PARTS, NOTABLE_KIB);
    if (memory->moved_kib >= JG_KIB &&
        memory->moved_kib * LONGEST_GAP_US >= notable_kib * jg_min(gap_us, LONGEST_GAP_US))
        tree->moved_us = tree->now_us;
    int64_t cpu_us = tree->ledger.tree.of[JG_COUNT_CPU_US];
    if (cpu_us - tree->cpu_before_us > gap_us / ASLEEP_PARTS)
        tree->busy_us = tree->now_us;
    tree->cpu_before_us = cpu_us;
}

static void retire_the_gone(struct jg_tree *tree)
{
    tree->death = jg_deaths_of_tick(&tree->members, tree->ledger.hidden_faults);
    tree->has_lost = tree->death.size_kib > 0;
    JG_EACH_MEMBER (member, &tree->members) {
        if (member->gone && member->stat.state && !member->is_ours) {
            struct jg_process_row row =
                row_of(tree, member, member->reaped_by_watcher ? tree->now_us : tree->previous_us);
            jg_breakdown_add(&tree->ended, &row);
        }
    }
    jg_members_sweep(&tree->members);

    const struct jg_memory_figures *figures = &tree->memory.estimate.figures;
    if (figures->corrected_pid)
        jg_breakdown_raise_peak(&tree->ended, (pid_t)figures->corrected_pid,
                                figures->corrected_peak);
}

static void start_reading(struct jg_tree *tree, int64_t now_us)
{
    tree->previous_us = tree->now_us;
    tree->now_us = now_us;
    tree->loses_children = tree->has_lost = false;
}

static void set_wakeups(struct jg_tree *tree)
{
    tree->is_asleep = tree->now_us - tree->busy_us >= ASLEEP_AFTER_US &&
                      jg_wakeups_set(&tree->wakeups, &tree->members);
}

static void sample_tree(void *state, struct jg_frame *frame, bool thorough)
{
    struct jg_tree *tree = state;
    struct jg_members *members = &tree->members;
    int64_t began_us = jg_now_us();
    start_reading(tree, frame->time_us);

    /* The first tick uses what was read on opening. */
    bool changed = tree->ticks++ == 0 || jg_members_read(members, tree->ticks);
    changed |= jg_discover(&tree->discovery, members, tree->now_us);
    /* After the reading, so that a process reaped meanwhile is not counted in both places. */
    take_all_reaped(tree);
    bool has_news = jg_objects_take_found(&tree->memory.objects) || tree->has_news || thorough;
    changed |= has_news || tree->memory.is_look_due;
    tree->has_news = false;
    if (changed) {
        jg_wakeups_clear(&tree->wakeups);
        tree->ledger.tick_us = tree->now_us - tree->previous_us;
        jg_ledger_update(&tree->ledger, members);
        update_memory(tree, (struct jg_memory_occasion){.began_us = began_us,
                                                        .has_news = has_news,
                                                        .is_last = frame->is_last});
        retire_the_gone(tree);
        jg_wakeups_watch_ends(members);
    }
    /* Where samples come often, a job that stirs in each of them is not worth the timers. */
    if (changed && frame->period_us <= LONGEST_GAP_US)
        tree->is_asleep = false;
    else if (changed || !tree->is_asleep)
        set_wakeups(tree);
    frame->rest_us = jg_min((tree->now_us - tree->busy_us) / READINGS_PER_SLEEP, LONGEST_REST_US);
    jg_tree_publish(tree, frame, changed);
}

bool jg_tree_skip_probe(struct jg_tree *tree, int64_t now_us)
{
    bool may_look = tree->memory.is_look_due && now_us - tree->busy_us < JG_SECOND;
    enum jg_activity activity =
        tree->has_news || may_look ? JG_MAY_HAVE_CHANGED : jg_members_activity(&tree->members);
    if (activity == JG_MAY_HAVE_CHANGED || (activity == JG_COMPUTES && tree->is_asleep))
        return false;
    start_reading(tree, now_us);
    if (activity == JG_COMPUTES)
        tree->busy_us = now_us;
    else if (!tree->is_asleep)
        set_wakeups(tree);
    return true;
}

int64_t jg_tree_longest_gap_us(const struct jg_tree *tree)
{
    return tree->is_asleep ? LONGEST_SLEEPING_GAP_US : LONGEST_GAP_US;
}

int64_t jg_tree_wanted_gap_us(const struct jg_tree *tree)
{
    return tree->loses_children       ? 0
           : jg_known(tree->moved_us) ? (tree->now_us - tree->moved_us) / PROBES_PER_CALM
                                      : INT64_MAX;
}

void jg_tree_describe_peak(const struct jg_tree *tree, struct jg_peak *record)
{
    jg_memory_describe_peak(&tree->memory, record);
}

bool jg_tree_has_lost(const struct jg_tree *tree)
{
    return tree->has_lost;
}

struct jg_death jg_tree_find_victim(struct jg_tree *tree)
{
    struct jg_death likeliest = tree->has_lost ? tree->death : (struct jg_death){0};
    jg_deaths_look_again(&tree->members, &likeliest);
    return likeliest;
}

void jg_tree_put_largest(const struct jg_tree *tree, struct jg_buffer *out)
{
    jg_largest_put(&tree->members, &tree->memory, tree->now_us, out);
}

bool jg_tree_view(struct jg_tree *tree, pid_t pid, struct jg_process_view *view)
{
    const struct jg_member *member = jg_members_find(&tree->members, pid);
    if (!member)
        return false;
    if (tree->viewed_tick != tree->ticks)
        jg_process_views_prepare(&tree->members);
    tree->viewed_tick = tree->ticks;
    *view = jg_process_view_of(member, tree->boot_to_start_us);
    return true;
}

void jg_tree_lose_watcher(struct jg_tree *tree)
{
    jg_discovery_lose_watcher(&tree->discovery, &tree->members);
    if (tree->memory.objects.watch)
        jg_shm_watch_move(tree->memory.objects.watch, tree->members.target->main_pid);
}

void jg_tree_list(const struct jg_tree *tree, struct jg_buffer *pids)
{
    JG_EACH_MEMBER (member, &tree->members)
        jg_buffer_add(pids, &member->pid, sizeof member->pid);
}

const struct jg_collector jg_tree_collector = {"tree", open_tree, sample_tree, close_tree};
