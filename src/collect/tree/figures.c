/* Writes the process tree's figures into the frame's series. */
#include "collect/tree/state.h"

/* A running process's clock lags by up to a scheduler tick, which would swamp a shorter span. */
#define SHORTEST_RATE_SPAN_US (250 * JG_MILLISECOND)

static const enum jg_metric split_metrics[JG_SPLIT_FIGURES] = {
    [JG_COUNT_CPU_US] = JG_CPU_TIME,
    [JG_COUNT_SYSTEM_US] = JG_CPU_SYSTEM_TIME,
    [JG_COUNT_MINOR_FAULTS] = JG_MINOR_FAULTS,
    [JG_COUNT_MAJOR_FAULTS] = JG_MAJOR_FAULTS,
    [JG_COUNT_DISK_READ] = JG_DISK_READ,
    [JG_COUNT_DISK_WRITTEN] = JG_DISK_WRITTEN,
    [JG_COUNT_IO_READ] = JG_IO_READ,
    [JG_COUNT_IO_WRITTEN] = JG_IO_WRITTEN,
    [JG_SPLIT_MEMORY] = JG_MEMORY,
    [JG_SPLIT_SWAP] = JG_SWAP,
    [JG_SPLIT_THREADS] = JG_THREADS,
};

void jg_tree_add_series(struct jg_tree *tree, struct jg_frame *frame)
{
    tree->cores = jg_frame_add(frame, JG_CPU_CORES, JG_TREE);
    for (int figure = 0; figure < JG_SPLIT_FIGURES; figure++) {
        for (enum jg_scope part = JG_TREE; part <= JG_DESCENDANTS; part++)
            tree->split[figure][part] = jg_frame_add(frame, split_metrics[figure], part);
    }
    tree->processes = jg_frame_add(frame, JG_PROCESSES, JG_TREE);
    tree->peak = jg_frame_add(frame, JG_MEMORY_PEAK, JG_TREE);
    tree->main_peak = jg_frame_add(frame, JG_MEMORY_PEAK, JG_MAIN);
    tree->possible_peak = jg_frame_add(frame, JG_MEMORY_POSSIBLE_PEAK, JG_TREE);
    tree->largest_process = jg_frame_add(frame, JG_MEMORY_LARGEST_PROCESS, JG_TREE);
    tree->shared_series = jg_frame_add(frame, JG_MEMORY_SHARED, JG_TREE);
    tree->main_shared = jg_frame_add(frame, JG_MEMORY_SHARED, JG_MAIN);
    tree->files_series = jg_frame_add(frame, JG_MEMORY_MAPPED_FILES, JG_TREE);
    tree->stored = jg_frame_add(frame, JG_SHM_USED, JG_TREE);
    tree->copied = jg_frame_add(frame, JG_MEMORY_COPIED, JG_TREE);
    jg_habits_add_series(&tree->memory.habits, frame);
    tree->runnable = jg_frame_add(frame, JG_THREADS_RUNNABLE, JG_TREE);
    tree->blocked = jg_frame_add(frame, JG_THREADS_BLOCKED, JG_TREE);
    tree->allowed_cpus = jg_frame_add(frame, JG_CPUS_ALLOWED, JG_TREE);
}

static void set_split(struct jg_tree *tree, struct jg_frame *frame, int figure, int64_t whole,
                      int64_t main_part)
{
    const int *series = tree->split[figure];
    int64_t rest = jg_max(whole - main_part, 0);
    jg_frame_set(frame, series[JG_TREE], whole);
    jg_frame_set(frame, series[JG_MAIN], main_part);
    jg_frame_set(frame, series[JG_DESCENDANTS],
                 figure < JG_COUNTS ? jg_max(rest, jg_frame_get(frame, series[JG_DESCENDANTS]))
                                    : rest);
}

static void publish_memory(struct jg_tree *tree, struct jg_frame *frame,
                           const struct jg_member *first)
{
    const struct jg_memory_figures *memory = &tree->memory.estimate.figures;
    int64_t shared = memory->parts.shared + memory->parts.tmpfs;
    set_split(tree, frame, JG_SPLIT_MEMORY, memory->level,
              jg_min(jg_memory_of_member(&tree->memory, first), memory->level));
    set_split(tree, frame, JG_SPLIT_SWAP, memory->swap, first->memory.swap);
    jg_frame_set(frame, tree->peak, memory->peak);
    jg_frame_set(frame, tree->main_peak, memory->main_peak);
    jg_frame_set(frame, tree->possible_peak, memory->possible_peak);
    jg_frame_set(frame, tree->largest_process, memory->largest_process);
    jg_frame_set(frame, tree->shared_series, shared);
    jg_frame_set(frame, tree->main_shared, jg_min(first->memory.shared, shared));
    jg_frame_set(frame, tree->stored, memory->parts.tmpfs);
    jg_frame_set(frame, tree->copied, tree->memory.habits.copied);
    jg_habits_publish(&tree->memory.habits, frame);
    jg_frame_set(frame, tree->files_series, tree->memory.files.total_kib);
    frame->huge_kib = memory->parts.huge;
    frame->rewritten_kib = memory->rewritten;
}

static void publish_counts(struct jg_tree *tree, struct jg_frame *frame)
{
    tree->loses_children = tree->ledger.loses_children;
    for (int i = 0; i < (tree->members.has_io ? JG_COUNTS : JG_FIRST_IO_COUNT); i++)
        set_split(tree, frame, i, tree->ledger.tree.of[i], tree->ledger.main.of[i]);
}

static void publish_levels(struct jg_tree *tree, struct jg_frame *frame)
{
    const struct jg_members *members = &tree->members;
    int64_t processes = 0;
    int64_t threads = 0;
    JG_EACH_MEMBER (member, members) {
        if (!jg_member_is_of_job(members, member))
            continue;
        processes += jg_member_is_alive(member);
        threads += member->stat.threads - (member->stat.state == 'Z');
    }
    static const struct jg_member nobody;
    const struct jg_member *first = jg_members_find(members, members->target->main_pid);
    first = first && !first->is_ours ? first : &nobody;

    set_split(tree, frame, JG_SPLIT_THREADS, threads,
              first->stat.threads - (first->stat.state == 'Z'));
    jg_frame_set(frame, tree->processes, processes);
    publish_memory(tree, frame, first);
}

static void publish_thread_counts(struct jg_tree *tree, struct jg_frame *frame)
{
    jg_thread_counts_update(&tree->thread_counts, &tree->members, tree->ticks, tree->now_us);
    jg_frame_set(frame, tree->runnable, tree->thread_counts.runnable);
    jg_frame_set(frame, tree->blocked, tree->thread_counts.blocked);
    jg_frame_set(frame, tree->allowed_cpus, tree->thread_counts.allowed_cpus);
}

static void publish_cores(struct jg_tree *tree, struct jg_frame *frame)
{
    int64_t span_us = tree->now_us - tree->rate_from_us;
    if (span_us < SHORTEST_RATE_SPAN_US)
        return;
    int64_t cpu_us = tree->ledger.tree.of[JG_COUNT_CPU_US];
    int64_t centicores = ((cpu_us - tree->rate_from_cpu_us) * 100 + span_us / 2) / span_us;
    jg_frame_set(frame, tree->cores, jg_min(centicores, 100 * tree->host_cpus));
    tree->rate_from_us = tree->now_us;
    tree->rate_from_cpu_us = cpu_us;
}

void jg_tree_publish(struct jg_tree *tree, struct jg_frame *frame, enum jg_activity activity)
{
    if (activity != JG_SLEEPS)
        publish_counts(tree, frame);
    if (activity == JG_MAY_HAVE_CHANGED)
        publish_levels(tree, frame);
    tree->thread_counts.is_overdue |= activity != JG_SLEEPS;
    if (frame->is_probe)
        return;
    if (tree->thread_counts.is_overdue)
        publish_thread_counts(tree, frame);
    publish_cores(tree, frame);
}
