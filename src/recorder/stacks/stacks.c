#include "recorder/stacks/stacks.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"
#include "collect/tree/members.h"
#include "recorder/stacks/rounds.h"

/* Any interpreter takes this much CPU time to start. */
#define FIRST_LOOK_CPU_US (10 * JG_MILLISECOND)
#define WAKING_CPU_US (2 * JG_MILLISECOND)
#define STILL_COPYING_US (5 * JG_SECOND)

enum {
    /* A program may load libpython late, so it is looked at again as its CPU time grows so. */
    LOOK_AGAIN_FACTOR = 8,
    MOST_PROCESSES = 4096,
    DESCRIPTORS_PER_PROCESS = 4,
    LEAST_PYTHON_KIB = 1 << 10,
};

struct jg_stacks {
    struct jg_members *members;
    const struct jg_frame *frame;
    int memory, peak, copied, stored;
    int64_t copied_kib, copied_us;
    size_t live;
    bool has_begun; /* to read some process: until then, there is nothing to do */
    struct jg_stack_log log;
    struct jg_stacks_shared shared;
};

struct jg_stacks *jg_stacks_open(const struct jg_plan *plan, struct jg_tree *tree,
                                 const struct jg_frame *frame, struct jg_writer *writer,
                                 int64_t started_us)
{
    bool is_wanted = tree && !plan->settings->without_stacks && !*jg_process_root();
    struct jg_stacks *stacks = is_wanted ? calloc(1, sizeof *stacks) : NULL;
    if (!stacks)
        return NULL;
    stacks->members = jg_tree_members(tree);
    stacks->frame = frame;
    stacks->memory = jg_frame_find(frame, JG_MEMORY, JG_TREE);
    stacks->peak = jg_frame_find(frame, JG_MEMORY_PEAK, JG_TREE);
    stacks->copied = jg_frame_find(frame, JG_MEMORY_COPIED, JG_TREE);
    stacks->stored = jg_frame_find(frame, JG_SHM_USED, JG_TREE);
    stacks->copied_us = JG_UNKNOWN;
    struct jg_stacks_shared *shared = &stacks->shared;
    shared->plan = plan;
    shared->started_us = started_us;
    shared->visit_us = JG_UNKNOWN;
    pthread_mutex_init(&shared->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&shared->wake, &attributes);
    pthread_condattr_destroy(&attributes);
    jg_stack_pace_init(&shared->pace);
    jg_stack_log_open(&stacks->log, &shared->state, writer);
    return stacks;
}

static int64_t size_of(const struct jg_member *member)
{
    return member->memory.anonymous + member->memory.shared;
}

static bool has_no_stacks(const struct jg_python_process *process)
{
    return process->has_ended && process->threads.size == 0;
}

static void end_process(struct jg_stacks *stacks, struct jg_python_process *process, bool is_gone)
{
    struct jg_stack_state *state = &stacks->shared.state;
    JG_EACH_ITEM (thread, &process->threads, struct jg_python_thread)
        jg_stack_state_count_thread(state, process, thread, process->seen_us);
    process->has_ended = true;
    jg_peak_stacks_move(&state->peak, -process->growth.last.kib);
    if (process->threads.size > 0)
        state->changed_us = stacks->frame->time_us;
    /* What it did before an exec says nothing of how it ends. */
    JG_EACH_ITEM (thread, &process->threads, struct jg_python_thread)
        thread->doing.stack = is_gone ? thread->doing.stack : 0;
    if (!process->is_visited)
        jg_python_process_close(process);
    stacks->members->spare_fds += DESCRIPTORS_PER_PROCESS;
    stacks->live--;
}

/* Returns whether the stacks' thread should look at it now. */
static bool follow_process(struct jg_stacks *stacks, struct jg_python_process *process)
{
    struct jg_stacks_shared *shared = &stacks->shared;
    int64_t now_us = stacks->frame->time_us;
    struct jg_member *member = jg_members_find(stacks->members, process->pid);
    bool is_replaced = member && member->fresh && process->found_us != now_us;
    if (!member || !jg_member_is_alive(member) || is_replaced ||
        process->stage > JG_STAGE_READABLE) {
        if (member) {
            member->python.is_followed = false;
            member->python.look_at_cpu_us = process->stage == JG_STAGE_CLOSED
                                                ? INT64_MAX
                                                : LOOK_AGAIN_FACTOR * member->clock_us;
        }
        end_process(stacks, process, !is_replaced);
        return false;
    }
    if (!member->touched)
        return false;
    jg_text_copy(process->name, sizeof process->name, member->stat.name);
    int64_t level_kib = shared->state.peak.memory_kib;
    return (member->clock_us - process->seen_cpu_us >= WAKING_CPU_US &&
            process->stage == JG_STAGE_READABLE &&
            jg_stack_pace_take_wake(&shared->pace, now_us)) ||
           (size_of(member) - process->growth.last.kib >= jg_notable_growth_kib(level_kib) &&
            jg_stack_pace_may_hurry(&shared->pace, now_us,
                                    jg_frame_get(stacks->frame, stacks->memory)));
}

static const struct jg_python_process *python_parent(const struct jg_stacks *stacks,
                                                     const struct jg_member *member)
{
    const struct jg_member *parent =
        member->stat.forked ? jg_members_find(stacks->members, member->stat.parent) : NULL;
    const struct jg_python_process *process =
        parent && parent->python.is_followed
            ? jg_stack_state_find(&stacks->shared.state, parent->pid)
            : NULL;
    return process && (process->is_likely || process->stage == JG_STAGE_READABLE) ? process : NULL;
}

static bool add_if_python(struct jg_stacks *stacks, struct jg_member *member)
{
    if (member->fresh)
        member->python.look_at_cpu_us = 0;
    if (member->clock_us < member->python.look_at_cpu_us || !jg_member_is_alive(member) ||
        !jg_member_is_of_job(stacks->members, member))
        return false;
    const struct jg_python_process *parent = python_parent(stacks, member);
    bool is_likely = parent || jg_text_starts(member->stat.name, "python");
    if (!is_likely && (member->clock_us < FIRST_LOOK_CPU_US || size_of(member) < LEAST_PYTHON_KIB))
        return false;
    if (stacks->live == MOST_PROCESSES || stacks->members->spare_fds < DESCRIPTORS_PER_PROCESS) {
        const struct jg_target *target = stacks->members->target;
        if (is_likely)
            target->note(
                target->context, "stacks",
                stacks->live == MOST_PROCESSES
                    ? "Some Python stacks were not read: the job has over 4,096 interpreters."
                    : "Some Python stacks were not read: the hard limit on open files (ulimit -Hn) "
                      "is too low.");
        return false;
    }
    struct jg_python_process *process = jg_stack_state_add(&stacks->shared.state, member->pid);
    if (!process)
        return false;
    process->parent = member->stat.parent;
    process->clock = member->clock;
    process->is_fork = member->stat.forked;
    process->is_likely = is_likely;
    process->found_us = stacks->frame->time_us;
    const struct jg_member *origin =
        process->is_fork ? jg_members_find(stacks->members, member->stat.parent) : NULL;
    process->growth.last.kib = process->source.inherited_kib =
        origin ? jg_min(origin->memory.anonymous, size_of(member)) : 0;
    process->source.kib = size_of(member);
    process->source.shared_kib = member->memory.shared;
    jg_growth_take(&process->growth, &stacks->shared.state.table,
                   &(struct jg_growth_reading){stacks->frame->time_us, member->clock_us,
                                               .kib = size_of(member)});
    jg_text_copy(process->name, sizeof process->name, member->stat.name);
    member->python.is_followed = true;
    stacks->members->spare_fds -= DESCRIPTORS_PER_PROCESS;
    stacks->live++;
    return true;
}

/* The memory of processes that we do not read grows at no place that we know. */
static void follow_others(struct jg_stacks *stacks)
{
    struct jg_stack_state *state = &stacks->shared.state;
    int64_t kib = jg_or(jg_frame_get(stacks->frame, stacks->stored), 0);
    JG_EACH_MEMBER (member, stacks->members)
        kib += member->python.is_followed || member->stat.is_exiting ? 0 : size_of(member);
    int64_t gain_kib = kib - state->others.last.kib;
    jg_growth_take(&state->others, &state->table,
                   &(struct jg_growth_reading){.time_us = stacks->frame->time_us, .kib = kib});
    jg_peak_stacks_move(&state->peak, gain_kib);
    if (gain_kib > 0)
        jg_stack_state_offer_peak(state);
}

/* Of the GPUs that the job uses, or else of all that it has; NAN if unknown. */
static double gpu_idle_share(const struct jg_stacks *stacks)
{
    double sums[2] = {0}, counts[2] = {0};
    JG_EACH_ITEM (gpu, &stacks->shared.plan->gpus, const struct jg_gpu_record) {
        double busy = jg_frame_value(stacks->frame,
                                     jg_frame_find_on(stacks->frame, JG_GPU_JOB_UTIL, gpu->device));
        if (isnan(busy))
            busy = jg_frame_value(stacks->frame,
                                  jg_frame_find_on(stacks->frame, JG_GPU_UTIL, gpu->device));
        sums[gpu->is_used == 1] += isnan(busy) ? 0 : jg_larger(1 - busy, 0);
        counts[gpu->is_used == 1] += !isnan(busy);
    }
    return counts[1] > 0 ? sums[1] / counts[1] : counts[0] > 0 ? sums[0] / counts[0] : NAN;
}

static void follow_figures(struct jg_stacks *stacks)
{
    const struct jg_frame *frame = stacks->frame;
    struct jg_stacks_shared *shared = &stacks->shared;
    if (!frame->is_job_unchanged)
        follow_others(stacks);
    int64_t memory_kib = jg_or(jg_frame_get(frame, stacks->memory), 0);
    jg_peak_stacks_take_reading(&shared->state.peak, frame->time_us, memory_kib,
                                jg_max(jg_frame_get(frame, stacks->peak), memory_kib));
    int64_t copied_kib = jg_or(jg_frame_get(frame, stacks->copied), 0);
    if (copied_kib > stacks->copied_kib)
        stacks->copied_us = frame->time_us;
    stacks->copied_kib = copied_kib;
    shared->is_copying =
        jg_known(stacks->copied_us) && frame->time_us - stacks->copied_us < STILL_COPYING_US;
    if (!frame->is_probe && shared->plan->gpus.size > 0) {
        jg_stack_state_count_all(&shared->state);
        jg_stack_times_take_gpus(&shared->state.times, gpu_idle_share(stacks));
    }
}

void jg_stacks_update(struct jg_stacks *stacks)
{
    if (!stacks)
        return;
    struct jg_stacks_shared *shared = &stacks->shared;
    const struct jg_target *target = &shared->plan->target;
    JG_HOLD_STACKS(shared);
    shared->has_watcher = shared->plan->ask_for_memory && !target->attached;
    size_t live = stacks->live;
    bool wants_round = false;
    JG_EACH_PYTHON_PROCESS (process, &shared->state)
        wants_round |= !process->has_ended && follow_process(stacks, process);
    if (stacks->live < live) {
        jg_stack_state_forget(&shared->state, has_no_stacks);
        jg_handovers_sweep(&shared->handovers);
    }
    JG_EACH_MEMBER (member, stacks->members) {
        if (member->touched && !member->python.is_followed && !stacks->frame->is_last)
            wants_round |= add_if_python(stacks, member);
    }
    stacks->has_begun |= wants_round;
    if (!stacks->has_begun)
        return;
    follow_figures(stacks);
    if (shared->problem[0])
        target->note(target->context, "stacks", shared->problem);
    jg_rounds_check(shared, stacks->frame->time_us);
    if (wants_round)
        jg_rounds_wake(shared);
}

void jg_stacks_set_brink(struct jg_stacks *stacks, bool is_at_brink)
{
    /* Only this thread writes it. */
    if (!stacks || is_at_brink == stacks->shared.pace.is_at_brink)
        return;
    JG_HOLD_STACKS(&stacks->shared);
    jg_stack_pace_set_brink(&stacks->shared.pace, is_at_brink);
    if (!is_at_brink && stacks->live > 0)
        jg_rounds_wake(&stacks->shared);
}

void jg_stacks_write(struct jg_stacks *stacks, enum jg_stack_urgency urgency)
{
    if (!stacks || !stacks->has_begun)
        return;
    JG_HOLD_STACKS(&stacks->shared);
    jg_stack_log_write(&stacks->log, &stacks->shared.state, stacks->frame->time_us, urgency);
}

void jg_stacks_take_memory(struct jg_stacks *stacks, pid_t pid, int fd)
{
    if (!stacks || fd < 0 || pid <= 0)
        return;
    struct jg_stacks_shared *shared = &stacks->shared;
    JG_HOLD_STACKS(shared);
    jg_handovers_add(&shared->handovers, pid, fd);
    struct jg_member *member = jg_members_find(stacks->members, pid);
    if (member && !member->python.is_followed) {
        member->python.look_at_cpu_us = 0;
        member->stale = true;
    } else if (member) {
        jg_rounds_wake(shared);
    }
}

void jg_stacks_explain_alert(struct jg_stacks *stacks, struct jg_alert *alert, int64_t within_us)
{
    if (!stacks)
        return;
    const struct jg_stack_state *state = &stacks->shared.state;
    JG_HOLD_STACKS(&stacks->shared);
    JG_AUTO_BUFFER steps = {0};
    jg_stack_state_list_steps(state, &steps);
    struct jg_growth_row growth = jg_steps_choose(
        &steps, &state->table, 2 * jg_notable_growth_kib(state->peak.memory_kib), NULL);
    if (!growth.stack || alert->time_us - growth.seen_us > within_us)
        return;
    alert->pid = growth.pid;
    alert->stack = jg_stack_log_define(&stacks->log, growth.stack, alert->time_us);
    JG_AUTO_BUFFER text = {0};
    jg_buffer_printf(&text, "%s It last grew at %s.", alert->message,
                     jg_format_place(&state->table, growth.stack).text);
    if (text.size < sizeof alert->message)
        jg_text_copy(alert->message, sizeof alert->message, jg_buffer_text(&text));
}

int64_t jg_stacks_define(struct jg_stacks *stacks, const struct jg_stack_table *table,
                         jg_stack stack)
{
    if (!stacks)
        return 0;
    JG_HOLD_STACKS(&stacks->shared);
    return jg_stack_log_define(&stacks->log,
                               jg_stack_copy(&stacks->shared.state.table, table, stack, NULL),
                               stacks->frame->time_us);
}

struct jg_stacks_shared *jg_stacks_share(struct jg_stacks *stacks)
{
    return stacks ? &stacks->shared : NULL;
}

void jg_stacks_close(struct jg_stacks *stacks)
{
    if (!stacks)
        return;
    struct jg_stacks_shared *shared = &stacks->shared;
    pthread_mutex_lock(&shared->lock);
    shared->current_reader = 0;
    pthread_cond_broadcast(&shared->wake);
    while (shared->readers > 0)
        pthread_cond_wait(&shared->wake, &shared->lock);
    pthread_mutex_unlock(&shared->lock);
    jg_stack_log_close(&stacks->log);
    jg_stack_state_free(&shared->state);
    jg_handovers_free(&shared->handovers);
    free(stacks);
}
