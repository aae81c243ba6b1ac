#include "recorder/marks/call.h"

#include "recorder/marks/process.h"

/* A shell that no reading finds for so long is out of sight, as in another PID namespace. */
#define LONGEST_UNSEEN_NS INT64_C(500000000)
#define NOTABLE_CPU_NS INT64_C(50000000)

enum {
    /* A doubt leaves a figure standing if it is below this part of it, or not notable. */
    PARTS_OF_FIGURE = 20,
    NOTABLE_KIB = 8 << 10,
};

static void use_scope(struct jg_call_meter *meter, struct jg_marked_scope *scope)
{
    if (meter->scope)
        meter->scope->users--;
    meter->scope = scope;
    if (scope)
        scope->users++;
}

static void find_wide_scope(struct jg_call *call, struct jg_scopes *scopes, int place)
{
    const struct jg_lineage *lineage = &call->lineage;
    while (place < lineage->count && !jg_scopes_can_follow(scopes, lineage->of[place].id))
        place++;
    call->wide_place = place;
    use_scope(&call->wide, place < lineage->count ? jg_scopes_find(scopes, lineage->of[place].id)
                                                  : &scopes->job);
}

void jg_call_find_scopes(struct jg_call *call, struct jg_scopes *scopes)
{
    use_scope(&call->own, jg_scopes_find(scopes, jg_call_shell(call)->id));
    find_wide_scope(call, scopes, 2);
}

static bool is_wide_a_parallel_make(const struct jg_call *call)
{
    return call->wide_place < call->lineage.count &&
           call->lineage.of[call->wide_place].is_parallel_make;
}

static void take_level(struct jg_call_meter *meter, int64_t kib, bool is_parallel_make)
{
    const struct jg_marked_scope *scope = meter->scope;
    meter->peak_kib = jg_max(meter->peak_kib, kib);
    meter->has_jobs_gpus |= scope->has_jobs_gpus;
    meter->was_crowded |= is_parallel_make && scope->branch.child_count > 1;
    if (scope->is_whole)
        return;
    meter->most_kib = jg_max(meter->most_kib, scope->tick.kib + scope->branch.memory.unsure_kib);
    meter->had_company |= scope->branch.has_company;
}

/* What the scope had used as a mark under it was made. The reading comes later, and by then the
 * scope may have ended. */
static struct jg_branch_usage usage_at_mark(const struct jg_marked_scope *scope,
                                            const struct jg_lineage *mark)
{
    int place = scope->is_whole ? -1 : jg_lineage_find(mark, scope->branch.root);
    if (place < 0)
        return (struct jg_branch_usage){scope->tick.cpu_ns / 1000, scope->tick.faults, 0};
    return jg_branch_usage_at(&scope->branch, mark->of[place].usage, mark->of[0].id);
}

static void start_counting(struct jg_call_meter *meter, const struct jg_lineage *lineage)
{
    struct jg_branch_usage usage = usage_at_mark(meter->scope, lineage);
    meter->cpu_at_start_ns = jg_saturated_ns(usage.cpu_us);
    meter->faults_at_start = usage.faults;
    meter->kib_at_start = jg_or(meter->scope->tick.kib, 0);
    meter->doubted_at_start_us = meter->scope->branch.doubted_cpu_us;
}

void jg_call_begin(struct jg_call *call)
{
    call->own.peak_kib = call->own.gpu_kib = call->wide.peak_kib = call->wide.gpu_kib = JG_UNKNOWN;
    start_counting(&call->own, &call->lineage);
    start_counting(&call->wide, &call->lineage);
    take_level(&call->own, call->own.scope->tick.kib, jg_call_shell(call)->is_parallel_make);
    take_level(&call->wide, call->wide.scope->tick.kib, is_wide_a_parallel_make(call));
}

static void take_spike(struct jg_call_meter *meter)
{
    const struct jg_tick *tick = &meter->scope->tick;
    if (tick->spike.earlier == JG_SPIKE_CONFIRMED && meter->spike_kib > 0)
        meter->peak_kib = jg_max(meter->peak_kib, meter->spike_kib);
    if (tick->spike.earlier != JG_SPIKE_UNDECIDED)
        meter->spike_kib = 0;
    meter->spike_kib = jg_max(meter->spike_kib, tick->spike.top_kib);
}

void jg_call_take_spikes(struct jg_call *call)
{
    take_spike(&call->own);
    take_spike(&call->wide);
}

static void follow(struct jg_call_meter *meter, bool is_parallel_make)
{
    const struct jg_tick *tick = &meter->scope->tick;
    take_level(meter, tick->peak_rose ? tick->peak_kib : tick->kib, is_parallel_make);
}

void jg_call_follow(struct jg_call *call, struct jg_scopes *scopes, const struct jg_tick *tick)
{
    follow(&call->own, jg_call_shell(call)->is_parallel_make);
    follow(&call->wide, is_wide_a_parallel_make(call));
    const struct jg_marked_scope *wide = call->wide.scope;
    if (wide->is_whole || wide->branch.is_alive)
        return;
    find_wide_scope(call, scopes, call->wide_place + 1);
    jg_scopes_read(scopes, tick);
    int64_t cpu_ns = call->wide.cpu_ns;
    start_counting(&call->wide, &call->lineage);
    if (call->wide.scope->is_whole)
        call->wide.cpu_at_start_ns -= cpu_ns;
}

/* The latest reading of the GPUs may be from before the phase, or from after it. */
static void take_gpu_reading(struct jg_call_meter *meter, const struct jg_span_row *span)
{
    const struct jg_tick *tick = &meter->scope->tick;
    bool is_open = span->end_ns < 0;
    int64_t kib = JG_UNKNOWN;
    if (tick->gpu_from_ns >= span->start_ns && (is_open || tick->gpu_to_ns <= span->end_ns)) {
        kib = tick->gpu_kib;
        meter->has_gpu_reading = true;
    } else if (!is_open && !meter->has_gpu_reading) {
        kib = jg_min(tick->gpu_kib, jg_or(tick->gpu_kib_before, tick->gpu_kib));
    }
    if (is_open && tick->job_has_ended)
        kib = jg_max(kib, jg_tick_gpu_kib_at_death(tick, span->start_ns));
    meter->gpu_kib = jg_max(meter->gpu_kib, kib);
}

/* What follows says nothing of the phase, so its spike waits for no verdict. */
static void confirm_spike(struct jg_call_meter *meter)
{
    if (meter->spike_kib > 0)
        meter->peak_kib = jg_max(meter->peak_kib, meter->spike_kib);
}

void jg_call_stay_open(struct jg_call *call, bool is_last_reading)
{
    struct jg_call_meter *meters[] = {&call->own, &call->wide};
    for (size_t i = 0; i < JG_COUNT(meters); i++) {
        struct jg_call_meter *meter = meters[i];
        take_gpu_reading(meter, &call->span);
        meter->cpu_ns = jg_max(meter->cpu_ns, meter->scope->tick.cpu_ns - meter->cpu_at_start_ns);
        if (is_last_reading)
            confirm_spike(meter);
    }
}

void jg_call_end(struct jg_call *call, const struct jg_lineage *closer, int64_t end_ns)
{
    call->span.end_ns = jg_max(end_ns, call->span.start_ns);
    call->was_ended_by_its_shell = jg_lineage_find(closer, jg_call_shell(call)->id) >= 0;
    struct jg_call_meter *meters[] = {&call->own, &call->wide};
    for (size_t i = 0; i < JG_COUNT(meters); i++) {
        struct jg_call_meter *meter = meters[i];
        const struct jg_marked_scope *scope = meter->scope;
        struct jg_branch_usage usage = usage_at_mark(scope, closer);
        take_gpu_reading(meter, &call->span);
        confirm_spike(meter);
        meter->cpu_ns =
            jg_max(meter->cpu_ns, jg_saturated_ns(usage.cpu_us) - meter->cpu_at_start_ns);
        /* Of a shell that came and went between two readings, only its page faults are left. */
        int64_t faults = jg_clamp(usage.faults - meter->faults_at_start, 0, INT32_MAX);
        if (!scope->is_whole && !scope->branch.was_seen)
            meter->peak_kib = jg_max(meter->peak_kib, faults * jg_page_kib());
    }
}

void jg_call_release(struct jg_call *call)
{
    use_scope(&call->own, NULL);
    use_scope(&call->wide, NULL);
}

static bool is_step_among_others(const struct jg_call *call)
{
    return call->own.scope->branch.has_worked &&
           (call->own.had_company || call->has_working_neighbour);
}

bool jg_call_is_handed_on(const struct jg_call *call)
{
    const struct jg_marked_scope *own = call->own.scope;
    return !own->is_whole && !own->branch.is_alive && !call->was_ended_by_its_shell &&
           !is_step_among_others(call);
}

bool jg_call_is_concurrent(const struct jg_call *call)
{
    return call->own.had_company || call->has_working_neighbour || call->own.was_crowded ||
           call->wide.was_crowded || (call->has_neighbour && jg_call_shell(call)->is_parallel_make);
}

/* NULL if its processes cannot be told from its neighbours'. */
static const struct jg_call_meter *choose_meter(const struct jg_call *call)
{
    const struct jg_marked_scope *own = call->own.scope;
    bool is_open = call->span.end_ns < 0;
    if (jg_call_shell(call)->is_parallel_make)
        return call->own.was_crowded || call->has_neighbour ? NULL : &call->own;
    /* The job's own scope has no root. It stands in where no other could be had. */
    if (own->is_whole)
        return own->branch.root.pid == 0 && call->has_neighbour ? NULL : &call->own;
    if (own->branch.is_alive)
        return &call->own;
    if (call->was_ended_by_its_shell) {
        if (own->branch.was_seen || call->span.end_ns - call->span.start_ns < LONGEST_UNSEEN_NS)
            return &call->own;
        return call->has_neighbour ? NULL : &call->wide;
    }
    if (is_open && is_step_among_others(call))
        return &call->own;
    /* Its shell has ended, and the work went on elsewhere. */
    if (is_wide_a_parallel_make(call))
        return call->wide.was_crowded || call->has_neighbour ? NULL : &call->wide;
    /* Or it was a step that failed at once, which only an end would rule out. */
    bool is_unclear = is_open ? call->own.had_company || call->has_working_neighbour
                              : call->own.had_company && own->branch.has_worked;
    return is_unclear ? NULL : &call->wide;
}

struct jg_call_figures jg_call_figures(const struct jg_call *call)
{
    const struct jg_call_meter *meter = choose_meter(call);
    struct jg_call_figures figures = {JG_UNKNOWN, JG_UNKNOWN, JG_UNKNOWN, JG_UNKNOWN, true};
    if (!meter)
        return figures;
    const struct jg_marked_scope *scope = meter->scope;
    int64_t doubted_ns = jg_saturated_ns(scope->branch.doubted_cpu_us - meter->doubted_at_start_us);
    if (scope->is_whole || doubted_ns <= jg_max(meter->cpu_ns / PARTS_OF_FIGURE, NOTABLE_CPU_NS))
        figures.cpu_ns = meter->cpu_ns;
    int64_t peak_kib = jg_or(meter->peak_kib, 0);
    if (meter->most_kib - peak_kib <= jg_max(peak_kib / PARTS_OF_FIGURE, NOTABLE_KIB)) {
        figures.peak_kib = meter->peak_kib;
        figures.added_kib = jg_or(scope->tick.kib, 0) - meter->kib_at_start;
    }
    figures.lacks_gpus =
        meter->has_jobs_gpus && (meter->had_company || call->has_working_neighbour);
    figures.gpu_kib = figures.lacks_gpus ? JG_UNKNOWN : meter->gpu_kib;
    return figures;
}

bool jg_call_covers(const struct jg_call *call, pid_t pid)
{
    const struct jg_call_meter *meter = choose_meter(call);
    return (meter && (meter->scope->is_whole || jg_branch_has(&meter->scope->branch, pid))) ||
           (!jg_call_shell(call)->is_parallel_make && jg_branch_has(&call->own.scope->branch, pid));
}
