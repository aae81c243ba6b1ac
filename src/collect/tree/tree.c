/* The collector for a command's whole process tree. It runs the parts in this folder in turn. */
#include "collect/tree/tree.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "collect/tree/state.h"
#include "collect/tree/stops.h"

static void close_tree(void *state)
{
    struct jg_tree *tree = state;
    jg_discovery_close(&tree->discovery);
    jg_memory_close(&tree->memory);
    jg_close(&tree->probing.signal_fd);
    jg_buffer_free(&tree->ledger.accounting.lingering);
    jg_elsewhere_free(&tree->elsewhere);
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
    tree->probing = (struct jg_probing){.signal_fd = -1, .moved_us = JG_UNKNOWN};
    tree->boot_to_start_us = jg_clock_us(CLOCK_BOOTTIME);
    tree->host_cpus = jg_host_cpus();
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
                           tree->memory.objects.job_files.began_unix_us);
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
        jg_max(tree->largest_reaped_kib, tree->memory.estimate.exited.largest_resident);
    tree->largest_reaped_kib = jg_max(tree->largest_reaped_kib, reaped->largest_resident_kib);
    tree->has_changes = true;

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

/* Returns whether there was anything to read. */
static bool update_memory(struct jg_tree *tree, int64_t began_us, bool has_changes,
                          const struct jg_frame *frame)
{
    struct jg_memory_tick tick = {.from_us = tree->previous_us,
                                  .to_us = tree->now_us,
                                  .began_us = began_us,
                                  .largest_reaped_kib = tree->largest_reaped_kib,
                                  .has_changes = has_changes,
                                  .is_last = frame->is_last,
                                  .is_at_brink = frame->is_at_brink};
    if (!jg_memory_update(&tree->memory, &tree->members, &tree->ledger, &tick))
        return false;
    JG_EACH_MEMBER (member, &tree->members) {
        if (member->touched || member->gone)
            member->peak_kib =
                jg_max(member->peak_kib, jg_memory_peak_of_member(&tree->memory, member));
    }
    return true;
}

static void remove_ended(struct jg_tree *tree)
{
    tree->death = jg_deaths_of_tick(&tree->members, tree->ledger.hidden_faults);
    jg_exits_take(&tree->exits, &tree->members, tree->previous_us, tree->now_us);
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
    tree->loses_children = false;
    tree->death = (struct jg_death){0};
}

static void sample_tree(void *state, struct jg_frame *frame, bool thorough)
{
    struct jg_tree *tree = state;
    struct jg_members *members = &tree->members;
    int64_t began_us = jg_now_us();
    start_reading(tree, frame->time_us);

    /* The first tick uses what was read on opening. */
    enum jg_activity activity =
        tree->ticks++ == 0
            ? JG_MAY_HAVE_CHANGED
            : jg_members_read(members, tree->ticks, tree->now_us - tree->previous_us);
    tree->has_changes |= jg_discover(&tree->discovery, members, tree->now_us);
    /* After the reading, so that a process reaped meanwhile is not counted in both places. */
    take_all_reaped(tree);
    bool has_changes =
        jg_objects_take_found(&tree->memory.objects) || tree->has_changes || thorough;
    activity = has_changes ? JG_MAY_HAVE_CHANGED : activity;
    tree->has_changes = false;
    bool only_computes = activity == JG_COMPUTES, has_read_memory = false;
    if (activity != JG_SLEEPS || tree->memory.is_look_due) {
        tree->ledger.tick_us = tree->now_us - tree->previous_us;
        jg_ledger_update(&tree->ledger, members, activity != JG_MAY_HAVE_CHANGED);
        has_read_memory = update_memory(tree, began_us, has_changes, frame);
    }
    if (activity == JG_MAY_HAVE_CHANGED || has_read_memory) {
        remove_ended(tree);
        jg_probing_watch_ends(members);
        activity = JG_MAY_HAVE_CHANGED;
    }
    jg_elsewhere_update(&tree->elsewhere, members,
                        &(struct jg_elsewhere_tick){tree->now_us, tree->boot_to_start_us,
                                                    activity == JG_MAY_HAVE_CHANGED,
                                                    frame->is_last});
    if (activity == JG_MAY_HAVE_CHANGED || tree->exits.has_unwatched)
        jg_exits_watch(&tree->exits, members, tree->boot_to_start_us + tree->now_us);
    if (activity != JG_SLEEPS)
        tree->is_stopped = jg_members_are_stopped(members);
    jg_probing_take(&tree->probing, members,
                    &(struct jg_probing_input){tree->previous_us, tree->now_us, frame->period_us,
                                               activity != JG_SLEEPS, only_computes,
                                               tree->ledger.tree.of[JG_COUNT_CPU_US],
                                               has_read_memory ? tree->memory.moved_kib : 0,
                                               tree->memory.estimate.figures.peak});
    frame->rest_us = jg_probing_rest_us(&tree->probing, tree->now_us);
    frame->is_job_unchanged = activity != JG_MAY_HAVE_CHANGED;
    jg_tree_publish(tree, frame, activity);
}

void jg_tree_wake(struct jg_tree *tree, int64_t now_us)
{
    tree->probing.woken_us = now_us;
}

bool jg_tree_skip_probe(struct jg_tree *tree, int64_t now_us)
{
    /* Where a child's CPU time is lost at its end, every reading of its clock counts. */
    if (tree->has_changes || tree->loses_children ||
        !jg_probing_can_skip(&tree->probing, &tree->members, tree->memory.is_look_due, now_us))
        return false;
    start_reading(tree, now_us);
    return true;
}

int64_t jg_tree_longest_gap_us(const struct jg_tree *tree)
{
    return jg_probing_longest_gap_us(&tree->probing, tree->now_us);
}

int64_t jg_tree_wanted_gap_us(const struct jg_tree *tree)
{
    return tree->loses_children ? 0 : jg_probing_wanted_gap_us(&tree->probing, tree->now_us);
}

bool jg_tree_only_computes(const struct jg_tree *tree)
{
    return jg_probing_only_computes(&tree->probing, tree->now_us);
}

void jg_tree_describe_peak(const struct jg_tree *tree, struct jg_peak *record)
{
    jg_memory_describe_peak(&tree->memory, record);
}

bool jg_tree_has_lost(const struct jg_tree *tree)
{
    return tree->death.size_kib > 0;
}

struct jg_death jg_tree_find_victim(struct jg_tree *tree)
{
    struct jg_death likeliest = jg_tree_has_lost(tree) ? tree->death : (struct jg_death){0};
    jg_deaths_look_again(&tree->members, &likeliest);
    return likeliest;
}

const struct jg_exits *jg_tree_exits(const struct jg_tree *tree)
{
    return &tree->exits;
}

bool jg_tree_is_stopped(const struct jg_tree *tree)
{
    return tree->is_stopped;
}

bool jg_tree_ignores(const struct jg_tree *tree, int signal)
{
    return jg_members_ignore(&tree->members, signal);
}

void jg_tree_put_largest(const struct jg_tree *tree, struct jg_buffer *out)
{
    jg_largest_put(&tree->members, &tree->memory, tree->now_us, out);
}

static void add_up_descendants(struct jg_members *members)
{
    JG_EACH_MEMBER (member, members) {
        member->descendants_cpu_us = member->stat.children.of[JG_COUNT_CPU_US];
        member->first_child_ticks = JG_UNKNOWN;
    }
    for (size_t i = members->count; i-- > 0;) {
        const struct jg_member *member = members->all[i];
        struct jg_member *parent = jg_members_find(members, member->stat.parent);
        if (!parent)
            continue;
        parent->descendants_cpu_us +=
            member->descendants_cpu_us + member->stat.own.of[JG_COUNT_CPU_US];
        if (member->touched || member->descendants_cpu_us > 0)
            parent->first_child_ticks = member->stat.start_ticks;
    }
}

bool jg_tree_view(struct jg_tree *tree, pid_t pid, struct jg_process_view *view)
{
    const struct jg_member *member = jg_members_find(&tree->members, pid);
    if (!member)
        return false;
    if (tree->viewed_tick != tree->ticks)
        add_up_descendants(&tree->members);
    tree->viewed_tick = tree->ticks;
    *view = (struct jg_process_view){
        .is_alive = jg_member_is_alive(member),
        .anonymous_kib = member->memory.anonymous,
        .cpu_us = member->stat.own.of[JG_COUNT_CPU_US],
        .descendants_cpu_us = member->descendants_cpu_us,
        .first_child_us = jg_known(member->first_child_ticks)
                              ? jg_ticks_to_us(member->first_child_ticks) - tree->boot_to_start_us
                              : JG_UNKNOWN,
    };
    return true;
}

struct jg_members *jg_tree_members(struct jg_tree *tree)
{
    return &tree->members;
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

void jg_tree_name_running(const struct jg_tree *tree, int most, struct jg_buffer *text)
{
    int named = 0;
    JG_EACH_MEMBER (member, &tree->members) {
        if (named < most && jg_member_is_alive(member) &&
            jg_member_is_of_job(&tree->members, member))
            jg_buffer_printf(text, "%s%s (pid %d)", named++ ? ", " : "", member->stat.name,
                             member->pid);
    }
}

const struct jg_collector jg_tree_collector = {"tree", open_tree, sample_tree, close_tree};
