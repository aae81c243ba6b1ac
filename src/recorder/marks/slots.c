#include "recorder/marks/slots.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"

/* A phase churns if its page faults overstate its measured peak by this part. */
#define CHURN_PARTS 4
/* To free a spike of huge pages. */
#define FREEING_NS INT64_C(5000000)

static_assert((int)JG_PHASE_NAME_BYTES == (int)JG_PHASE_TEXT_BYTES &&
                  (int)JG_METADATA_BYTES == (int)JG_PHASE_METADATA_BYTES,
              "a recording has room for what a region has");

struct totals {
    int64_t of[JG_TOTALS];
};

struct open_span {
    int place;
    struct jg_span span;
};

struct reading {
    struct jg_marks_process *process;
    struct jg_phase_table *table;
    const struct jg_tick *tick;
    const struct jg_slot *slot;
    struct jg_known_slot *known;
    bool is_main;
    int64_t reaped_ns; /* the CPU time of the children that the process waited for in this tick */
    int64_t high_water_kib; /* the process's own */
};

/* The calls of one name that ended in this tick, or one that is open. */
struct call_usage {
    int64_t wall_ns;
    int64_t until_ns;
    int64_t reaped_ns;
    int64_t own_kib; /* the process's peak */
};

static int64_t overlap_ns(const struct call_usage *usage, int64_t from_ns)
{
    return jg_max(jg_min(usage->wall_ns, usage->until_ns - from_ns), 0);
}

/* A call's share of the CPU time of the process's descendants. A child's time goes to the phase
 * that waited for it; that of children that run on, to the phases that were open while they ran. */
static int64_t share_of_cpu(const struct reading *reading, const struct call_usage *usage)
{
    const struct jg_process_view *view = &reading->process->view;
    const struct jg_tick *tick = reading->tick;
    int64_t used_ns = jg_saturated_ns(view->descendants_cpu_us -
                                      reading->process->view_before.descendants_cpu_us);
    /* Nobody sees the totals of a process that has ended, but it has seen its children's. */
    if (reading->process->has_ended || !reading->process->was_seen)
        used_ns = jg_max(reading->known->reaped_ns - jg_saturated_ns(view->descendants_cpu_us), 0);
    int64_t from_ns = jg_clamp(jg_or(view->first_child_us, 0) * 1000, tick->from_ns, tick->to_ns);
    if (overlap_ns(usage, tick->from_ns) >= tick->to_ns - tick->from_ns)
        return used_ns;
    int64_t reaped_ns = jg_clamp(reading->reaped_ns, 0, used_ns);
    double part =
        jg_smaller((double)overlap_ns(usage, from_ns) / (double)(tick->to_ns - from_ns + 1), 1);
    /* The kernel's totals are in steps of 10 ms, so they seldom match the process's own. */
    if (!jg_known(view->first_child_us) && reading->reaped_ns > 0)
        return (int64_t)((double)used_ns *
                         (double)jg_clamp(usage->reaped_ns, 0, reading->reaped_ns) /
                         (double)reading->reaped_ns);
    return jg_clamp(usage->reaped_ns, 0, reaped_ns) +
           (int64_t)((double)(used_ns - reaped_ns) * part);
}

/* What the job held besides this process's anonymous memory. */
static int64_t rest_kib(int64_t job_kib, const struct jg_process_view *view, int64_t inherited_kib)
{
    return job_kib - (view->anonymous_kib > 0 ? view->anonymous_kib : inherited_kib);
}

/* The job's memory when the process had so much. */
static int64_t with_rest_kib(const struct reading *reading, int64_t own_kib)
{
    const struct jg_marks_process *process = reading->process;
    const struct jg_tick *tick = reading->tick;
    int64_t inherited_kib =
        jg_untrusted_difference(jg_shared_get(&process->region->inherited_kib), 0);
    int64_t rest = jg_min(rest_kib(tick->kib, &process->view, inherited_kib),
                          rest_kib(tick->kib_before, &process->view_before, inherited_kib));
    return jg_max(rest, 0) + own_kib;
}

/* The job's peak meanwhile. */
static int64_t share_of_memory(const struct reading *reading, const struct call_usage *usage)
{
    const struct jg_tick *tick = reading->tick;
    if (!jg_known(tick->kib))
        return JG_UNKNOWN;
    int64_t kib = with_rest_kib(reading, usage->own_kib);
    /* A peak that no sample saw may have been that of a child, in the phase that waited for it. */
    bool is_own = jg_spike_fits(tick->peak_kib, with_rest_kib(reading, reading->high_water_kib));
    bool is_childs = tick->peak_rose && tick->peak_kib > tick->kib && !is_own &&
                     usage->reaped_ns > reading->reaped_ns / 2 && reading->reaped_ns > 0;
    int64_t most_kib = jg_max(tick->peak_kib, usage->own_kib);
    return is_childs ? most_kib : jg_min(kib, most_kib);
}

/* The process's own figure comes from its high-water mark, which has mapped files too. Returns
 * less if the phase was seen to map files that are gone. Call it once when calls have ended. */
static int64_t own_peak_without_files(const struct reading *reading, struct jg_phase *phase,
                                      int64_t own_kib)
{
    const struct jg_tick *tick = reading->tick;
    int64_t gone_kib = phase->most_files_kib - jg_max(phase->files_at_start_kib, tick->files_kib);
    phase->most_files_kib = 0;
    int64_t unseen_kib = own_kib - jg_or(phase->row.peak_kib, 0);
    if (gone_kib < jg_max(unseen_kib / 2, JG_LEAST_HIDDEN_KIB) || tick->peak_rose)
        return own_kib;
    return jg_min(own_kib, jg_or(reading->process->view.anonymous_kib, 0));
}

/* Raises a phase's peak by the page faults of a call that ended in this tick, unless they were
 * churn. `reach_kib` is the span's. */
static void share_spike(const struct reading *reading, struct jg_phase *phase,
                        const struct jg_span_row *call, int64_t reach_kib)
{
    const struct jg_tick *tick = reading->tick;
    /* What follows its end is no verdict on the top that it was coming down from. */
    if (phase->huge_top_kib > 0 && call->start_ns <= tick->from_ns &&
        call->end_ns - tick->from_ns < FREEING_NS)
        jg_phase_raise_peaks(phase, phase->huge_top_kib, JG_UNKNOWN);
    if (!jg_known(tick->kib) || (reach_kib == 0 && !tick->spike.is_of_huge_pages))
        return;
    int64_t kib = with_rest_kib(reading, reach_kib);
    bool was_read = reading->process->was_read;
    if (was_read && call->start_ns <= tick->from_ns) {
        /* Readings have covered all but its last stretch, and show what its faults are worth. */
        int64_t top_kib = jg_max(tick->spike.top_kib, phase->spike_kib);
        jg_phase_raise_peaks(phase, tick->spike.is_of_huge_pages ? top_kib : jg_min(kib, top_kib),
                             JG_UNKNOWN);
        phase->churns |=
            kib - phase->row.peak_kib > jg_max(kib / CHURN_PARTS, JG_LEAST_UNSEEN_SPIKE_KIB);
        return;
    }
    if (reach_kib == 0)
        return;
    /* A child that it waited for brings all its faults along, also those from before the call. */
    if (was_read && call->end_ns <= tick->to_ns)
        kib = jg_min(kib, tick->kib_before + tick->faulted_kib);
    /* The job's peak may not have that of a process which no reading saw, until the job ends. */
    int64_t peak_kib = jg_max(tick->peak_kib, with_rest_kib(reading, reading->high_water_kib));
    phase->churns |= !jg_spike_fits(kib, peak_kib);
    if (!phase->churns)
        jg_phase_raise_peaks(phase, kib, JG_UNKNOWN);
}

static int64_t since_start_ns(const struct reading *reading, int64_t monotonic_ns)
{
    return jg_untrusted_difference(monotonic_ns, reading->tick->origin_ns);
}

/* The table's index of a process's name. Names are entered in order, so parents come first. */
static int index_of(const struct reading *reading, int name)
{
    struct jg_buffer *indices = &reading->process->indices;
    const struct jg_region *region = reading->process->region;
    int count = jg_untrusted_count(&region->name_count, JG_MOST_PHASE_NAMES);
    for (int next = (int)JG_ITEM_COUNT(indices, int16_t);
         next <= name && next < count && !indices->failed; next++) {
        int64_t parent = region->names[next].parent;
        char text[JG_PHASE_NAME_BYTES];
        jg_untrusted_copy(text, region->names[next].text, sizeof text);
        int parent_index =
            parent > JG_OTHER_PHASES && parent < next ? JG_ITEMS(indices, int16_t)[parent] : -1;
        int index =
            next == JG_OTHER_PHASES ? -1 : jg_phase_table_find(reading->table, text, parent_index);
        jg_buffer_add(indices, &(int16_t){(int16_t)index}, sizeof(int16_t));
    }
    bool is_named = name > JG_OTHER_PHASES && (size_t)name < JG_ITEM_COUNT(indices, int16_t);
    return is_named ? JG_ITEMS(indices, int16_t)[name]
                    : jg_phase_table_find(reading->table, "", -1);
}

static struct jg_phase *phase_of(const struct reading *reading, int name)
{
    struct jg_phase *phase = jg_phase_table_change(reading->table, index_of(reading, name));
    if (name > JG_OTHER_PHASES && name < JG_MOST_PHASE_NAMES && phase->row.name[0])
        phase->row.is_function |=
            jg_shared_get(&reading->process->region->names[name].is_function) != 0;
    return phase;
}

static struct totals *known_totals(struct jg_known_slot *known, int name)
{
    while (JG_ITEM_COUNT(&known->totals, struct totals) <= (size_t)name && !known->totals.failed)
        jg_buffer_add(&known->totals, &(struct totals){0}, sizeof(struct totals));
    return known->totals.failed ? NULL : &JG_ITEMS(&known->totals, struct totals)[name];
}

/* An extreme that has not moved may be older than the recording; the latest call is not. */
static int64_t fresh_extreme(const struct totals *now, const struct totals *before,
                             enum jg_total extreme, enum jg_total latest)
{
    return jg_untrusted_difference(
        now->of[now->of[extreme] != before->of[extreme] ? extreme : latest], 0);
}

static void add_ended_calls(const struct reading *reading, int name, const struct totals *now,
                            const struct totals *before)
{
#define GAIN(total) jg_untrusted_difference(now->of[total], before->of[total])
    struct jg_phase *phase = phase_of(reading, name);
    struct jg_phase_row *row = &phase->row;
    struct call_usage usage = {
        .wall_ns = GAIN(JG_TOTAL_WALL_NS),
        .until_ns = since_start_ns(reading, now->of[JG_TOTAL_ENDED_NS]),
        .reaped_ns = GAIN(JG_TOTAL_REAPED_NS),
        .own_kib = fresh_extreme(now, before, JG_TOTAL_PEAK_KIB, JG_TOTAL_LATEST_KIB),
    };
    usage.own_kib = own_peak_without_files(reading, phase, usage.own_kib);
    row->count = jg_saturated_sum(row->count, jg_max(GAIN(JG_TOTAL_COUNT), 0));
    row->wall_ns = jg_saturated_sum(row->wall_ns, usage.wall_ns);
    row->cpu_ns =
        jg_saturated_sum(row->cpu_ns, GAIN(JG_TOTAL_CPU_NS) +
                                          (reading->is_main ? share_of_cpu(reading, &usage) : 0));
    row->added_kib = jg_saturated_sum(row->added_kib, GAIN(JG_TOTAL_ADDED_KIB));
    row->longest_ns = jg_max(row->longest_ns,
                             fresh_extreme(now, before, JG_TOTAL_LONGEST_NS, JG_TOTAL_LATEST_NS));
    jg_phase_raise_peaks(phase, share_of_memory(reading, &usage),
                         jg_min(reading->tick->gpu_kib, reading->tick->gpu_kib_before));
    int64_t gpu_kib = fresh_extreme(now, before, JG_TOTAL_GPU_PEAK_KIB, JG_TOTAL_GPU_LATEST_KIB);
    if (gpu_kib > 0) {
        jg_phase_raise_peaks(phase, JG_UNKNOWN, gpu_kib);
        row->gpu_added_kib =
            jg_saturated_sum(jg_or(row->gpu_added_kib, 0), GAIN(JG_TOTAL_GPU_ADDED_KIB));
    }
}

static void read_totals(const struct reading *reading)
{
    int count = jg_untrusted_count(&reading->process->region->name_count, JG_MOST_PHASE_NAMES);
    for (int name = 0; name < count; name++) {
        const jg_shared *shared = reading->slot->totals[name];
        struct totals *before =
            jg_shared_get(&shared[JG_TOTAL_COUNT]) ? known_totals(reading->known, name) : NULL;
        if (!before || jg_shared_get(&shared[JG_TOTAL_COUNT]) == before->of[JG_TOTAL_COUNT])
            continue;
        struct totals now;
        for (int i = 0; i < JG_TOTALS; i++)
            now.of[i] = jg_shared_get(&shared[i]);
        if (!reading->process->is_older)
            add_ended_calls(reading, name, &now, before);
        *before = now;
    }
}

/* Returns its serial, or 0 if it is not in use or was being written. */
static int64_t copy_span(struct jg_span *span, const struct jg_shared_span *shared)
{
    int64_t serial = jg_shared_get(&shared->serial);
    memcpy(span, &shared->span, sizeof *span);
    atomic_thread_fence(memory_order_acquire);
    span->own_name[sizeof span->own_name - 1] = span->metadata[sizeof span->metadata - 1] = '\0';
    return serial == jg_shared_get(&shared->serial) ? serial : 0;
}

/* Also keeps its metadata as the phase's latest. */
static struct jg_span_row row_of(const struct reading *reading, const struct jg_span *span)
{
    struct jg_span_row row = {.pid = reading->process->pid,
                              .thread = span->thread,
                              .depth = span->depth,
                              .parent = -1,
                              .start_ns = jg_max(since_start_ns(reading, span->start_ns), 0),
                              .end_ns = -1};
    if (span->name > JG_OTHER_PHASES && span->name < JG_MOST_PHASE_NAMES)
        jg_untrusted_copy(row.name, reading->process->region->names[span->name].text,
                          sizeof row.name);
    else
        jg_text_copy(row.name, sizeof row.name, span->own_name);
    jg_text_copy(row.metadata, sizeof row.metadata, span->metadata);
    if (row.metadata[0])
        memcpy(phase_of(reading, span->name)->row.metadata, row.metadata, sizeof row.metadata);
    return row;
}

static void read_ring(const struct reading *reading, int which)
{
    const struct jg_span_ring *ring = &reading->slot->rings[which];
    int64_t count = jg_max(jg_untrusted_difference(jg_shared_get(&ring->count), 0), 0);
    int64_t missed =
        reading->process->is_older ? 0 : jg_max(count - reading->known->ring_counts[which], 0);
    for (int64_t next = count - jg_min(missed, JG_RING_SPANS); next < count; next++) {
        struct jg_span span;
        if (copy_span(&span, &ring->spans[next % JG_RING_SPANS]) != next + 1)
            continue;
        struct jg_span_row row = row_of(reading, &span);
        row.end_ns = jg_max(since_start_ns(reading, span.end_ns), row.start_ns);
        jg_phase_table_add_span(reading->table, &row);
        share_spike(reading, phase_of(reading, span.name), &row, span.reach_kib);
        missed--;
    }
    reading->table->dropped_spans = jg_saturated_sum(reading->table->dropped_spans, missed);
    reading->known->ring_counts[which] = count;
}

/* A thread that stays in one phase takes no readings of its own. */
static void read_thread_cpu(const struct reading *reading, const struct jg_span *span)
{
    const struct jg_marks_process *process = reading->process;
    struct jg_known_slot *known = reading->known;
    if (known->thread != span->thread)
        known->thread_cpu_ns = 0;
    known->thread = span->thread;
    if (reading->is_main ||
        (process->view.cpu_us == process->view_before.cpu_us && known->thread_cpu_ns > 0))
        return;
    JG_AUTO_BUFFER text = {0};
    jg_read_path(&text, "%s/proc/%d/task/%d/schedstat", jg_process_root(), process->pid,
                 span->thread);
    const char *at = jg_buffer_text(&text);
    known->thread_cpu_ns = jg_max(known->thread_cpu_ns, jg_take_integer(&at));
}

static void add_open_call(const struct reading *reading, const struct jg_span *span)
{
    const struct jg_tick *tick = reading->tick;
    const struct jg_marks_process *process = reading->process;
    struct jg_phase *phase = phase_of(reading, span->name);
    int64_t start_ns = since_start_ns(reading, span->start_ns);
    int64_t clock_ns = jg_max(jg_shared_get(&reading->slot->cpu_ns),
                              reading->is_main ? jg_saturated_ns(process->view.cpu_us)
                                               : reading->known->thread_cpu_ns);
    int64_t wall_ns = span->is_repeat ? 0 : jg_max(tick->to_ns - start_ns, 0);
    int64_t cpu_ns =
        span->is_repeat ? 0 : jg_max(jg_untrusted_difference(clock_ns, span->cpu_ns), 0);
    struct jg_phase_row *row = &phase->row;
    if (process->is_older) {
        row->wall_ns = jg_saturated_sum(row->wall_ns, span->is_repeat ? 0 : jg_min(start_ns, 0));
        row->cpu_ns = jg_saturated_sum(row->cpu_ns, start_ns < 0 ? -cpu_ns : 0);
        return;
    }
    struct call_usage usage = {
        .wall_ns = wall_ns,
        .until_ns = tick->to_ns,
        .reaped_ns = jg_untrusted_difference(reading->known->reaped_ns, span->reaped_ns),
        /* A process may die before any reading sees it in this call. */
        .own_kib = span->reach_kib};
    if (reading->is_main && !span->is_repeat)
        row->cpu_ns = jg_saturated_sum(row->cpu_ns, share_of_cpu(reading, &usage));
    row->longest_ns = jg_max(row->longest_ns, jg_min(wall_ns, tick->to_ns));
    /* One that began after the sample has not seen that memory; one that died has seen the last. */
    bool has_seen_peak = tick->peak_rose && (start_ns <= tick->from_ns || process->has_ended);
    if (start_ns <= tick->to_ns)
        jg_phase_raise_peaks(phase, has_seen_peak ? tick->peak_kib : tick->kib, tick->gpu_kib);
    if (start_ns <= tick->from_ns)
        phase->spike_kib = jg_max(phase->spike_kib, tick->spike.top_kib);
    phase->huge_top_kib =
        start_ns <= tick->from_ns && tick->spike.is_of_huge_pages ? tick->spike.top_kib : 0;
    if (phase->most_files_kib == 0)
        phase->files_at_start_kib = tick->files_kib_before;
    phase->most_files_kib = jg_max(phase->most_files_kib, tick->files_kib);
    if (process->has_ended)
        jg_phase_raise_peaks(phase, share_of_memory(reading, &usage),
                             jg_tick_gpu_kib_at_death(tick, start_ns));
    int64_t *sums[] = {&phase->open_count, &phase->open_wall_ns, &phase->open_cpu_ns};
    int64_t *totals[] = {&row->count, &row->wall_ns, &row->cpu_ns};
    const int64_t amounts[] = {1, wall_ns, cpu_ns};
    for (size_t i = 0; i < JG_COUNT(amounts); i++) {
        int64_t *sum = process->has_ended ? totals[i] : sums[i];
        *sum = jg_saturated_sum(*sum, amounts[i]);
    }
}

static int by_depth(const void *a, const void *b)
{
    return ((const struct open_span *)a)->span.depth - ((const struct open_span *)b)->span.depth;
}

static void read_open(const struct reading *reading)
{
    static struct open_span open[JG_VISIBLE_SPANS];
    uint64_t places = (uint64_t)jg_shared_get(&reading->slot->open_places);
    size_t count = 0;
    int listed_at[JG_VISIBLE_SPANS];
    for (int place = 0; place < JG_VISIBLE_SPANS; place++) {
        listed_at[place] = -1;
        open[count].place = place;
        count += places >> place & 1 && copy_span(&open[count].span, &reading->slot->open[place]);
    }
    if (count > 0)
        read_thread_cpu(reading, &open[0].span);
    qsort(open, count, sizeof *open, by_depth);
    for (size_t i = 0; i < count; i++) {
        const struct jg_span *span = &open[i].span;
        add_open_call(reading, span);
        if (reading->process->is_older)
            continue;
        struct jg_span_row row = row_of(reading, span);
        row.parent =
            span->parent >= 0 && span->parent < JG_VISIBLE_SPANS ? listed_at[span->parent] : -1;
        listed_at[open[i].place] = jg_phase_table_add_open(reading->table, &row);
    }
}

static void read_slot(struct reading *reading)
{
    const struct jg_slot *slot = reading->slot;
    struct jg_known_slot *known = reading->known;
    int64_t changes = jg_shared_get(&slot->changes);
    /* Reading pages that were never written would allocate them. */
    if (changes == 0 && !jg_shared_get(&slot->open_places))
        return;
    if (changes == known->changes && !jg_shared_get(&slot->open_places) &&
        !reading->process->has_ended)
        return;
    reading->is_main = jg_shared_get(&slot->is_main);
    int64_t reaped_ns = jg_untrusted_difference(jg_shared_get(&slot->reaped_ns), 0);
    reading->reaped_ns = jg_untrusted_difference(reaped_ns, known->reaped_ns);
    reading->high_water_kib = jg_untrusted_difference(jg_shared_get(&slot->high_water_kib), 0);
    known->reaped_ns = reaped_ns;
    reading->table->changes += known->changes != changes;
    known->changes = changes;
    read_totals(reading);
    read_ring(reading, 1);
    read_ring(reading, 0);
    read_open(reading);
}

void jg_slots_read(struct jg_marks_process *process, struct jg_phase_table *table,
                   const struct jg_tick *tick)
{
    int count = jg_marks_process_count_slots(process);
    size_t first_open = JG_ITEM_COUNT(&table->open, struct jg_span_row);
    struct reading reading = {.process = process, .table = table, .tick = tick};
    for (int i = 0; i < count; i++) {
        if ((size_t)i == JG_ITEM_COUNT(&process->slots, struct jg_known_slot))
            jg_buffer_add(&process->slots, &(struct jg_known_slot){0},
                          sizeof(struct jg_known_slot));
        if (process->slots.failed)
            break;
        reading.slot = jg_marks_process_slot(process, i);
        reading.known = &JG_ITEMS(&process->slots, struct jg_known_slot)[i];
        read_slot(&reading);
    }
    int64_t lost = jg_shared_get(&process->region->lost_phases);
    if (!process->is_older)
        table->lost_phases = jg_saturated_sum(
            table->lost_phases, jg_max(jg_untrusted_difference(lost, process->lost_phases), 0));
    process->lost_phases = lost;
    process->was_read = true;
    if (process->has_ended)
        jg_phase_table_abandon(table, first_open, tick->to_ns);
}
