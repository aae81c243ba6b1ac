#include "recorder/stacks/visit.h"

#include "base/files.h"
#include "recorder/stacks/threads.h"

/* How long to wait for the next page fault. A huge page takes long to clear. */
#define FAULT_PATIENCE_US 100
#define HUGE_FAULT_PATIENCE_US 1500
/* Faults are watched for in a process that has grown within this time. */
#define CLIMBING_US (20 * JG_SECOND)
#define SHORTEST_HURRY_US (3 * JG_MILLISECOND)
/* A longer gap means that we were frozen with the job, and nobody knows what it did. */
#define LONGEST_GAP_US (60 * JG_SECOND)

enum {
    LEAST_GROWTH_KIB = 256,
    LEAST_COPYING_FAULTS = 16,
    HUGE_KIB_PER_FAULT = 32,
    /* After a fast climb, visits slow down to so many in the time since. */
    VISITS_PER_CALM = 2,
    BUSY_PARTS = 20, /* of a core */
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

static int64_t count_faults(struct jg_visit *visit, const struct jg_python_thread *thread)
{
    struct jg_stat stat;
    return jg_threads_read_stat(visit, thread, &stat) ? stat.own.of[JG_COUNT_MINOR_FAULTS]
                                                      : JG_UNKNOWN;
}

/* The sleep also gives back the core, if we have taken it from that thread. */
static bool faults_again(struct jg_visit *visit, const struct jg_python_thread *thread)
{
    int64_t faults = count_faults(visit, thread);
    if (!jg_known(faults) || count_faults(visit, thread) > faults)
        return jg_known(faults);
    struct timespec pause = jg_timespec(
        visit->process->source.has_huge_pages ? HUGE_FAULT_PATIENCE_US : FAULT_PATIENCE_US);
    nanosleep(&pause, NULL);
    return count_faults(visit, thread) > faults;
}

/* A burst of faults that comes both before and after a stack is read belongs to that stack. One
 * that is briefer than the wait cannot fool this, unless the next follows as soon. */
static bool is_faulting(struct jg_visit *visit, struct jg_python_thread *thread, bool by_proxy)
{
    const struct jg_python_thread *counted = by_proxy ? NULL : thread;
    return faults_again(visit, counted) &&
           jg_threads_read_stack(visit, thread, thread->doing.state) &&
           faults_again(visit, counted);
}

static struct jg_python_thread *find_grower(const struct jg_visit *visit, int64_t *faults)
{
    struct jg_python_thread *grower = NULL;
    *faults = 0;
    JG_EACH_ITEM (thread, &visit->process->threads, struct jg_python_thread) {
        *faults += thread->new_faults;
        if (thread->is_timed &&
            (!grower || thread->new_faults > grower->new_faults ||
             (thread->new_faults == grower->new_faults && grower->address != visit->gil_holder)))
            grower = thread;
    }
    return grower;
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

static void follow_growth(struct jg_visit *visit, int64_t kib, int64_t cpu_us, int64_t notable_kib,
                          bool is_copying)
{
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
                   is_faulting(visit, grower, by_proxy);
    if (may_copy && is_copying && source->read_us > 0)
        kib += count_copies(process, faults, gain_kib);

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
                                               is_seen});
    source->kib = kib;
}

static void confirm(struct jg_visit *visit, int64_t cpu_us)
{
    struct jg_python_process *process = visit->process;
    JG_HOLD_STACKS(visit->reader->shared);
    if (process->has_ended)
        return;
    JG_EACH_ITEM (thread, &process->threads, struct jg_python_thread) {
        if (visit->now_us - process->seen_us > LONGEST_GAP_US)
            thread->since_us = visit->now_us;
    }
    process->seen_us = visit->now_us;
    process->seen_cpu_us = cpu_us;
}

bool jg_visit(struct jg_stack_reader *reader, struct jg_python_process *process,
              struct jg_round *round)
{
    struct jg_stacks_shared *shared = reader->shared;
    struct jg_process_source *source = &process->source;
    struct jg_visit visit = {reader, process, .now_us = jg_stacks_age_us(shared)};
    /* Rounds come early by as much as half. */
    bool is_hurried = visit.now_us - source->read_us >= hurry_us(source, visit.now_us) / 3;
    int64_t cpu_us = jg_clock_us(process->clock);
    round->is_busy |= cpu_us > source->cpu_us + (visit.now_us - source->read_us) / BUSY_PARTS;
    bool has_run = cpu_us != source->cpu_us || source->has_runner;
    /* Threads that were passed over at its last run may have moved since. */
    if (jg_known(cpu_us) && !has_run && !(source->has_unread && round->kind == JG_ROUND_FULL))
        confirm(&visit, cpu_us);
    else if (jg_known(cpu_us) &&
             (round->kind != JG_ROUND_HURRIED || is_hurried || round->is_woken)) {
        int64_t kib = read_size_kib(reader, process);
        pthread_mutex_lock(&shared->lock);
        int64_t level_kib = jg_peak_stacks_level_kib(&shared->state.peak);
        int64_t notable_kib = jg_notable_growth_kib(level_kib);
        bool is_copying = shared->is_copying;
        bool is_wanted = jg_known(kib) &&
                         (is_hurried || jg_distance(kib, source->kib) >= notable_kib) &&
                         jg_stack_pace_may_hurry(&shared->pace, visit.now_us,
                                                 jg_max(level_kib, shared->state.peak.memory_kib));
        visit.gap_us = process->seen_us ? jg_min(visit.now_us - process->seen_us,
                                                 shared->pace.full_period_us * 3 / 2)
                                        : 0;
        pthread_mutex_unlock(&shared->lock);
        if (round->kind == JG_ROUND_FULL || is_wanted || source->read_us == 0) {
            if (!jg_threads_list(&visit))
                return false;
            source->has_unread = false;
            bool has_stack = jg_threads_read(&visit, !has_run);
            if (jg_known(kib))
                follow_growth(&visit, kib, cpu_us, notable_kib, is_copying);
            jg_threads_count_cpu(&visit, cpu_us);
            if (has_stack)
                confirm(&visit, cpu_us);
            round->threads += visit.threads_read;
            round->has_hurried = true;
        }
    }
    round->hurry_us = jg_min(round->hurry_us, hurry_us(source, visit.now_us));
    return true;
}
