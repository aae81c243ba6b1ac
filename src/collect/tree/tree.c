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

static void close_tree(void *state)
{
    struct jg_tree *tree = state;
    jg_discovery_close(&tree->discovery);
    jg_segments_close(&tree->segments);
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
    tree->shared.backing = JG_SHARED_MEMORY;
    tree->files.backing = JG_MAPPED_FILES;
    tree->look_budget = (struct jg_budget){.most = 300 * JG_MILLISECOND, .us_per_unit = 200};
    tree->boot_to_start_us = jg_clock_us(CLOCK_BOOTTIME);
    tree->host_cpus = sysconf(_SC_NPROCESSORS_ONLN);
    jg_members_init(&tree->members, target);
    if (jg_discovery_open(&tree->discovery, &tree->members, error) < 0) {
        close_tree(tree);
        return NULL;
    }
    jg_segments_open(&tree->segments, find_beginning(tree));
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
    tree->segments.watch =
        jg_shm_watch_start(target->attached ? target->main_pid : target->watcher_pid,
                           tree->segments.stored.began_unix_us);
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
    bool is_largest = reaped->largest_resident_kib >
                      jg_max(tree->largest_reaped_kib, tree->peaks.largest_resident);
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
    member->stat.own.of[JG_COUNT_CPU_US] =
        jg_max(member->stat.own.of[JG_COUNT_CPU_US], reaped->own.of[JG_COUNT_CPU_US]);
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

static void update_memory(struct jg_tree *tree, bool thorough)
{
    struct jg_members *members = &tree->members;
    struct jg_peak_inputs inputs = {.hidden_faults = tree->ledger.hidden_faults,
                                    .unseen_ids = tree->discovery.unseen_ids};
    JG_EACH_MEMBER (member, members)
        inputs.copier_ended |= (member->gone || member->memory.anonymous == 0) &&
                               jg_forks_likely_copies_kib(member) > 0;

    int64_t before = tree->forks.anonymous_kib + tree->forks.likely_copies_kib + tree->shared_kib;
    jg_forks_update(&tree->forks, members, &tree->look_budget, tree->now_us);
    jg_mapped_update(&tree->shared, members, &tree->look_budget, tree->now_us);
    jg_mapped_update(&tree->files, members, &tree->look_budget, tree->now_us);
    const int64_t *used = tree->ledger.tree.of;
    struct jg_segment_clues clues = {.resident = tree->shared.total_kib,
                                     .faulted = used[JG_COUNT_MINOR_FAULTS] * jg_page_kib(),
                                     .written = used[JG_COUNT_IO_WRITTEN] / JG_KIB,
                                     .hidden_faults = inputs.hidden_faults,
                                     .has_run = used[JG_COUNT_CPU_US] > tree->cpu_before_us,
                                     .thorough = thorough};
    tree->cpu_before_us = used[JG_COUNT_CPU_US];
    jg_segments_update(&tree->segments, members, &clues, tree->now_us);
    tree->shared_kib = tree->segments.shared;
    /* What is only likely enters the peak, but no sample, since alerts act on those. */
    inputs.shared = tree->segments.likely_shared;
    inputs.total = tree->forks.anonymous_kib + inputs.shared;
    inputs.likely_copies = tree->forks.likely_copies_kib;
    tree->growth_kib = tree->forks.anonymous_kib + tree->shared_kib + inputs.likely_copies - before;
    jg_peaks_update(&tree->peaks, members, &inputs);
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

    pid_t pid = 0;
    int64_t peak_kib = jg_peaks_take_reaped(&tree->peaks, tree->largest_reaped_kib, &pid);
    if (peak_kib > 0 && pid != 0)
        jg_breakdown_raise_peak(&tree->ended, pid, peak_kib);
    if (pid == tree->members.target->main_pid)
        tree->peaks.main_peak = jg_max(tree->peaks.main_peak, peak_kib);
    jg_peaks_take_brief(&tree->peaks, tree->peaks.largest_resident);
}

static void sample_tree(void *state, struct jg_frame *frame, bool thorough)
{
    struct jg_tree *tree = state;
    struct jg_members *members = &tree->members;
    tree->previous_us = tree->now_us;
    tree->now_us = frame->time_us;

    /* The first tick uses what was read on opening. */
    bool changed = tree->ticks++ == 0 || jg_members_read(members, tree->ticks);
    changed |= jg_discover(&tree->discovery, members, tree->now_us);
    /* After the reading, so that a process reaped meanwhile is not counted in both places. */
    take_all_reaped(tree);
    changed |= jg_segments_have_news(&tree->segments, tree->now_us);
    changed |= tree->has_news || thorough || tree->forks.looks_pending ||
               tree->shared.look_pending || tree->files.look_pending;
    tree->has_news = tree->loses_children = tree->has_lost = false;
    tree->growth_kib = 0;
    if (changed) {
        tree->ledger.tick_us = tree->now_us - tree->previous_us;
        jg_ledger_update(&tree->ledger, members);
        update_memory(tree, thorough);
        retire_the_gone(tree);
    }
    jg_tree_publish(tree, frame, changed);
}

/* So it does for a lone child of ours, unless mapped files are mixed into its high-water mark. */
static bool kernel_keeps_the_peak(const struct jg_tree *tree)
{
    if (tree->members.count != 1 || tree->members.target->attached)
        return tree->members.count == 0;
    const struct jg_member *lone = tree->members.all[0];
    return lone->file_share == 0 && lone->memory.high_water - lone->memory.files <=
                                        tree->peaks.peak + tree->peaks.peak / 50 + JG_KIB;
}

bool jg_tree_is_restless(const struct jg_tree *tree, int64_t interval_us)
{
    if (tree->loses_children)
        return true;
    if (tree->growth_kib < JG_KIB || kernel_keeps_the_peak(tree))
        return false;
    int64_t expected_kib =
        tree->growth_kib * interval_us / jg_max(tree->now_us - tree->previous_us, 1);
    int64_t total_kib =
        tree->forks.anonymous_kib + tree->forks.likely_copies_kib + tree->shared_kib;
    return total_kib + expected_kib > tree->peaks.peak + tree->peaks.peak / 50;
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
    jg_largest_put(&tree->members, tree->now_us, out);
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
    if (tree->segments.watch)
        jg_shm_watch_move(tree->segments.watch, tree->members.target->main_pid);
}

void jg_tree_list(const struct jg_tree *tree, struct jg_buffer *pids)
{
    JG_EACH_MEMBER (member, &tree->members)
        jg_buffer_add(pids, &member->pid, sizeof member->pid);
}

const struct jg_collector jg_tree_collector = {"tree", open_tree, sample_tree, close_tree};
