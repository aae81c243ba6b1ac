#include "recorder/stacks/visit.h"

#include "base/files.h"
#include "collect/tree/members.h"
#include "recorder/stacks/threads.h"

/* How long to wait for the next page fault. A huge page takes long to clear. */
#define FAULT_PATIENCE_US 100
#define HUGE_FAULT_PATIENCE_US 1500
#define LONGEST_CHECK_US (7 * JG_MILLISECOND)
/* Faults are watched for in a process that has grown within this time. */
#define CLIMBING_US (20 * JG_SECOND)
#define LONGEST_VIGIL_US (3 * JG_SECOND)
#define RIVALRY_US (20 * JG_MILLISECOND)
#define SHORTEST_HURRY_US (3 * JG_MILLISECOND)

enum {
    LEAST_GROWTH_KIB = 256,
    LEAST_COPYING_FAULTS = 16,
    HUGE_KIB_PER_FAULT = 32,
    /* After a fast climb, visits slow down to so many in the time since. */
    VISITS_PER_CALM = 2,
    BUSY_PARTS = 20, /* of a core */
    /* A vigil is kept once this part of a process, and this much, has grown unplaced. */
    VIGIL_PARTS = 10,
    VIGIL_KIB = 4 << 10,
    GAINS_BEFORE_VIGIL = 3,
    TURNS_IN_VIGIL = 6,
};

struct size_look {
    int64_t kib, notable_kib;
    bool is_copying;
};

/* Its anonymous and shared memory; unknown once it has none. */
static int64_t read_size_kib(struct jg_stack_reader *reader, struct jg_python_process *process)
{
    struct jg_process_source *source = &process->source;
    if (jg_read_piece(source->size_fd, &reader->text) < 0)
        return JG_UNKNOWN;
    const char *at = reader->text.data;
    jg_take_integer(&at);
    int64_t resident = jg_take_integer(&at), mapped = jg_take_integer(&at);
    if (resident <= 0 || mapped < 0)
        return JG_UNKNOWN;
    /* Only the dearer status tells shared memory from files. */
    if (jg_distance(mapped, source->mapped_pages) * jg_page_kib() >= LEAST_GROWTH_KIB) {
        struct jg_memory memory;
        source->mapped_pages = mapped;
        if (jg_read_path(&reader->text, "/proc/%d/status", process->pid) == 0 &&
            jg_parse_status(reader->text.data, &memory))
            source->shared_kib = memory.shared;
    }
    return (resident - mapped) * jg_page_kib() + source->shared_kib + source->copied_kib;
}

/* Of a thread, or with NULL of the process. All zero if it has ended. */
static struct jg_usage read_usage(struct jg_visit *visit, const struct jg_python_thread *thread)
{
    struct jg_stat stat;
    return jg_threads_read_stat(visit, thread, &stat) ? stat.own : (struct jg_usage){0};
}

/* The sleep also gives back the core, if we have taken it from that thread. */
static bool faults_again(struct jg_visit *visit, const struct jg_python_thread *thread,
                         struct jg_usage *before, struct jg_usage *after)
{
    *before = read_usage(visit, thread);
    *after = read_usage(visit, thread);
    if (jg_minor_faults(after) == jg_minor_faults(before)) {
        struct timespec pause = jg_timespec(
            visit->process->source.has_huge_pages ? HUGE_FAULT_PATIENCE_US : FAULT_PATIENCE_US);
        nanosleep(&pause, NULL);
        *after = read_usage(visit, thread);
    }
    return jg_minor_faults(after) > jg_minor_faults(before);
}

/* A burst of faults that comes both before and after a stack is read belongs to that stack. One
 * that is briefer than the wait cannot fool this, unless the next follows as soon. It reads the
 * size again with the stack, since the job may have grown at another line while we waited. */
static bool is_faulting(struct jg_visit *visit, struct jg_python_thread *thread, bool by_proxy,
                        int64_t *kib)
{
    const struct jg_python_thread *counted = by_proxy ? NULL : thread;
    int64_t began_us = jg_now_us(), cpu_us = jg_clock_us(visit->process->clock);
    struct jg_usage first, middle, last;
    if (!faults_again(visit, counted, &first, &middle) ||
        !jg_threads_read_stack(visit, thread, thread->doing.state))
        return false;
    *kib = jg_or(read_size_kib(visit->reader, visit->process), *kib);
    if (!faults_again(visit, counted, &middle, &last))
        return false;
    /* If we lost our core meanwhile, the job may have come round to the next burst; unless it spent
     * most of that time in the kernel. */
    int64_t system_us = last.of[JG_COUNT_SYSTEM_US] - first.of[JG_COUNT_SYSTEM_US];
    return jg_now_us() - began_us < LONGEST_CHECK_US ||
           jg_or(jg_clock_us(visit->process->clock), INT64_MAX) - jg_or(cpu_us, 0) <
               LONGEST_CHECK_US ||
           2 * system_us > last.of[JG_COUNT_CPU_US] - first.of[JG_COUNT_CPU_US];
}

/* Of threads without a fault, one that was growing may be clearing a huge page. */
static int64_t rank_as_grower(const struct jg_visit *visit, const struct jg_python_thread *thread)
{
    bool goes_on =
        thread->address == visit->process->source.grower && jg_thread_runs(thread->doing.state);
    return 4 * thread->new_faults + (goes_on ? 2 : thread->address == visit->gil_holder);
}

static struct jg_python_thread *find_grower(const struct jg_visit *visit, int64_t *faults)
{
    struct jg_python_thread *grower = NULL;
    *faults = 0;
    JG_EACH_ITEM (thread, &visit->process->threads, struct jg_python_thread) {
        *faults += thread->new_faults;
        if (thread->is_timed &&
            (!grower || rank_as_grower(visit, thread) >= rank_as_grower(visit, grower)))
            grower = thread;
    }
    if (grower && grower->new_faults > 0)
        visit->process->source.grower = grower->address;
    return grower;
}

/* Counts of faults do not say who took how much: one may bring 4 KiB or 2 MiB, or be freed again.
 */
static bool has_rival(const struct jg_visit *visit, const struct jg_python_thread *grower,
                      const struct jg_stack_table *table)
{
    JG_EACH_ITEM (thread, &visit->process->threads, struct jg_python_thread) {
        if (thread->new_faults > 0 && thread->read_us == visit->now_us &&
            thread->faults > thread->new_faults && jg_thread_runs(thread->doing.state))
            thread->faulted_us = visit->now_us;
    }
    JG_EACH_ITEM (thread, &visit->process->threads, const struct jg_python_thread) {
        if (grower && thread->faulted_us > 0 && visit->now_us - thread->faulted_us < RIVALRY_US &&
            !jg_is_same_place(table, thread->doing.stack, grower->doing.stack))
            return true;
    }
    return false;
}

/* Pages that a fork copies from its parent take faults, and add nothing to its size. */
static int64_t count_copies(struct jg_python_process *process, int64_t faults, int64_t gain_kib)
{
    struct jg_process_source *source = &process->source;
    int64_t kib = jg_clamp(faults * jg_page_kib() - jg_distance(gain_kib, 0), 0,
                           jg_max(source->inherited_kib - source->copied_kib, 0));
    source->copied_kib += kib;
    return kib;
}

static void plan_hurry(struct jg_process_source *source, int64_t now_us, int64_t gap_us,
                       int64_t gain_kib, int64_t notable_kib, bool is_placed)
{
    if (gain_kib < LEAST_GROWTH_KIB)
        return;
    /* The climb may have begun only just now, so its rate is not known until it has been seen. */
    source->hurry_us = gain_kib >= notable_kib && !is_placed
                           ? SHORTEST_HURRY_US
                           : jg_max(gap_us * notable_kib / gain_kib, SHORTEST_HURRY_US);
    source->hurried_us = now_us;
}

static int64_t hurry_us(const struct jg_process_source *source, int64_t now_us)
{
    return source->hurry_us
               ? jg_max(source->hurry_us, (now_us - source->hurried_us) / VISITS_PER_CALM)
               : INT64_MAX;
}

/* A loop that keeps a little in each turn is seldom caught at it by chance. So when much has grown
 * without a place, its size is watched closely for a few turns. If that fails, twice as much must.
 */
static void plan_vigil(struct jg_python_process *process, int64_t now_us, int64_t turn_us)
{
    struct jg_process_source *source = &process->source;
    struct jg_growth *growth = &process->growth;
    const struct jg_growth_step *top = jg_steps_top(&growth->steps);
    if (!top || top->stack) {
        source->vigil_until_us = source->vigil_kib = source->unplaced_gains = 0;
    } else if (++source->unplaced_gains >= GAINS_BEFORE_VIGIL &&
               top->kib >= jg_max(jg_max(growth->last.kib / VIGIL_PARTS, VIGIL_KIB),
                                  2 * source->vigil_kib)) {
        source->vigil_kib = top->kib;
        source->vigil_until_us = now_us + jg_min(TURNS_IN_VIGIL * turn_us, LONGEST_VIGIL_US);
    }
}

static void follow_growth(struct jg_visit *visit, const struct size_look *size, int64_t cpu_us)
{
    int64_t kib = size->kib, notable_kib = size->notable_kib;
    int64_t turn_us = visit->now_us - jg_or(visit->process->source.grew_us, 0);
    struct jg_python_process *process = visit->process;
    struct jg_process_source *source = &process->source;
    int64_t gain_kib = kib - source->kib, faults;
    struct jg_python_thread *grower = find_grower(visit, &faults);
    if (gain_kib >= notable_kib && faults == 0 && source->has_unread) {
        jg_threads_read(visit, true);
        grower = find_grower(visit, &faults);
    }
    if (gain_kib >= LEAST_GROWTH_KIB) {
        source->grew_us = visit->now_us;
        source->has_huge_pages = faults > 0 && gain_kib / faults >= HUGE_KIB_PER_FAULT;
    }
    /* Arrow, Polars and XLA take memory on threads of their own, while their caller waits. */
    bool by_proxy =
        gain_kib >= LEAST_GROWTH_KIB && faults == 0 &&
        source->kernel_threads > (int64_t)JG_ITEM_COUNT(&process->threads, struct jg_python_thread);
    bool may_copy = process->is_fork && faults >= LEAST_COPYING_FAULTS;
    bool climbs =
        may_copy || (jg_known(source->grew_us) && visit->now_us - source->grew_us < CLIMBING_US);
    bool is_running = grower && jg_thread_runs(grower->doing.state);
    bool is_seen = grower && (by_proxy || (climbs && is_running && grower->new_faults > 0)) &&
                   is_faulting(visit, grower, by_proxy, &kib);
    if (may_copy && size->is_copying && source->read_us > 0)
        kib += count_copies(process, faults, gain_kib);
    if ((gain_kib = kib - source->kib) >= LEAST_GROWTH_KIB)
        source->grew_us = visit->now_us;

    struct jg_stack_state *state = &visit->reader->shared->state;
    JG_HOLD_STACKS(visit->reader->shared);
    if (process->has_ended)
        return;
    if (is_seen && is_running)
        grower->doing.state = JG_THREAD_FAULTING;
    struct jg_growth *growth = &process->growth;
    jg_peak_stacks_move(&state->peak, kib - growth->last.kib);
    plan_hurry(source, visit->now_us, visit->now_us - growth->last.time_us, kib - growth->last.kib,
               notable_kib, is_seen);
    jg_growth_take(growth, &state->table,
                   &(struct jg_growth_reading){visit->now_us, cpu_us, kib,
                                               grower ? grower->doing.stack : 0, is_running,
                                               is_seen, has_rival(visit, grower, &state->table)});
    source->kib = kib;
    if (gain_kib >= LEAST_GROWTH_KIB || is_seen)
        plan_vigil(process, visit->now_us, turn_us);
}

static void confirm(struct jg_visit *visit, int64_t cpu_us)
{
    struct jg_python_process *process = visit->process;
    JG_HOLD_STACKS(visit->reader->shared);
    if (process->has_ended)
        return;
    process->seen_us = visit->now_us;
    process->seen_cpu_us = cpu_us;
}

/* Looks at its size, and says whether that calls for its stacks out of turn. */
static bool look(struct jg_visit *visit, struct size_look *size, bool is_hurried)
{
    struct jg_stacks_shared *shared = visit->reader->shared;
    struct jg_process_source *source = &visit->process->source;
    size->kib = read_size_kib(visit->reader, visit->process);
    bool is_watched = visit->now_us < source->vigil_until_us;
    /* A fork's copies show only in its faults. */
    int64_t faults = is_watched && source->copied_kib > 0
                         ? read_usage(visit, NULL).of[JG_COUNT_MINOR_FAULTS]
                         : source->watched_faults;
    bool has_faulted = faults != source->watched_faults;
    source->watched_faults = faults;
    JG_HOLD_STACKS(shared);
    const struct jg_peak_stacks *peak = &shared->state.peak;
    int64_t level_kib = jg_max(jg_peak_stacks_level_kib(peak), peak->memory_kib);
    int64_t seen_us = visit->process->seen_us;
    size->notable_kib = jg_notable_growth_kib(level_kib);
    size->is_copying = shared->is_copying;
    /* Rounds come late by as much as half. After a longer gap, its waking has woken us. */
    visit->gap_us =
        seen_us ? jg_min(visit->now_us - seen_us, shared->pace.full_period_us * 3 / 2) : 0;
    if (!jg_known(size->kib))
        return false;
    if (is_watched && (size->kib > source->kib || has_faulted))
        return true;
    return (is_hurried || jg_distance(size->kib, source->kib) >= size->notable_kib) &&
           jg_stack_pace_may_hurry(&shared->pace, visit->now_us, level_kib);
}

static bool read_stacks(struct jg_visit *visit, const struct size_look *size, int64_t cpu_us,
                        bool all)
{
    if (!jg_threads_list(visit))
        return false;
    visit->process->source.has_unread = false;
    bool has_stack = jg_threads_read(visit, all);
    if (jg_known(size->kib))
        follow_growth(visit, size, cpu_us);
    jg_threads_count_cpu(visit, cpu_us);
    if (has_stack)
        confirm(visit, cpu_us);
    return true;
}

bool jg_visit(struct jg_stack_reader *reader, struct jg_python_process *process,
              struct jg_round *round)
{
    struct jg_process_source *source = &process->source;
    struct jg_visit visit = {reader, process, .now_us = jg_stacks_age_us(reader->shared)};
    int64_t cpu_us = jg_clock_us(process->clock), gap_us = visit.now_us - source->read_us;
    if (!jg_known(cpu_us))
        return true;
    round->is_busy |= cpu_us > source->cpu_us + gap_us / BUSY_PARTS;
    bool is_full = round->kind == JG_ROUND_FULL, is_watched = visit.now_us < source->vigil_until_us;
    /* Rounds come early by as much as half, too. */
    bool is_hurried = gap_us >= hurry_us(source, visit.now_us) / 3;
    bool has_run = cpu_us != source->cpu_us || source->has_runner;
    /* Threads that were passed over at its last run, or are new, may have moved before it slept. */
    bool has_news = has_run || ((source->has_unread || source->needs_list) && is_full);
    if (!has_news)
        confirm(&visit, cpu_us);
    if (is_watched ||
        (has_news && (round->kind != JG_ROUND_HURRIED || is_hurried || round->is_woken))) {
        struct size_look size;
        if ((look(&visit, &size, is_hurried) || is_full || source->read_us == 0) &&
            !read_stacks(&visit, &size, cpu_us, !has_run))
            return false;
    }
    round->threads += visit.threads_read;
    round->all_threads += (int)JG_ITEM_COUNT(&process->threads, struct jg_python_thread);
    round->runners += source->has_runner;
    round->hurry_us = jg_min(round->hurry_us, hurry_us(source, visit.now_us));
    round->wants_vigil |= visit.now_us < source->vigil_until_us;
    return true;
}
