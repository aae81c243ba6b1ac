#include "recorder/marks/shell.h"

#include "base/text.h"
#include "recorder/marks/process.h"

/* The sample that comes this long after a mark no longer stands for it. */
#define LATE_NS INT64_C(500000000)

enum {
    MOST_MARKS = 1024,
    MOST_WAITING = 8 * MOST_MARKS, /* begins and ends between two samples */
};

struct mark {
    bool is_begin;
    bool is_repeat;
    bool has_gpu_reading;
    int index;
    struct jg_span_row span;      /* whose thread is the shell's pid */
    int64_t read_ns, cpu_ns, kib; /* of the sample that came with it */
};

static int64_t lateness_ns(const struct mark *mark)
{
    int64_t delay_ns = mark->read_ns - mark->span.start_ns;
    return delay_ns > LATE_NS ? delay_ns : 0;
}

void jg_shell_take(struct jg_shell *shell, const struct jg_received_mark *received,
                   struct jg_phase_table *table)
{
    const struct jg_mark_message *message = received->message;
    struct mark mark = {
        .is_begin = message->type == JG_MARK_BEGIN,
        .span = {
            .thread = message->number, .parent = -1, .start_ns = message->time_ns, .end_ns = -1}};
    int strings = 0;
    JG_EACH_STRING (text, &received->strings) {
        if (strings++ == 0)
            jg_marks_copy_name(mark.span.name, sizeof mark.span.name, text);
        else
            jg_text_copy(mark.span.metadata, sizeof mark.span.metadata, text);
    }
    if (JG_ITEM_COUNT(&shell->waiting, struct mark) < MOST_WAITING)
        jg_buffer_add(&shell->waiting, &mark, sizeof mark);
    else
        table->lost_phases += mark.is_begin;
}

/* The latest open phase of this name (of any name if empty), preferring the same shell's. */
static struct mark *find_open(const struct jg_shell *shell, const char *name, int64_t caller,
                              bool only_own)
{
    struct mark *own = NULL, *other = NULL;
    JG_EACH_ITEM (mark, &shell->open, struct mark) {
        if (!name[0] || strcmp(mark->span.name, name) == 0)
            *(mark->span.thread == caller ? &own : &other) = mark;
    }
    return own || only_own ? own : other;
}

static void begin(struct jg_shell *shell, struct jg_phase_table *table, const struct jg_tick *tick,
                  struct mark *mark)
{
    if (JG_ITEM_COUNT(&shell->open, struct mark) == MOST_MARKS) {
        table->lost_phases++;
        return;
    }
    const struct mark *parent = find_open(shell, "", mark->span.thread, true);
    mark->is_repeat = find_open(shell, mark->span.name, mark->span.thread, true) != NULL;
    mark->index = jg_phase_table_find(table, mark->span.name, parent ? parent->index : -1);
    mark->span.depth = parent ? parent->span.depth + 1 : 0;
    mark->cpu_ns = tick->cpu_ns;
    shell->begun_us = tick->to_ns / 1000;
    mark->kib = tick->kib;
    struct jg_phase *phase = jg_phase_table_change(table, mark->index);
    jg_phase_raise_peaks(phase, tick->kib, JG_UNKNOWN);
    if (mark->span.metadata[0])
        memcpy(phase->row.metadata, mark->span.metadata, sizeof phase->row.metadata);
    jg_buffer_add(&shell->open, mark, sizeof *mark);
}

/* The latest reading of the GPUs may be from before the phase, or from after it. */
static void take_gpu_reading(struct jg_phase *phase, const struct jg_tick *tick, struct mark *mark)
{
    bool is_open = mark->span.end_ns < 0;
    if (tick->gpu_from_ns >= mark->span.start_ns &&
        (is_open || tick->gpu_to_ns <= mark->span.end_ns)) {
        jg_phase_raise_peaks(phase, JG_UNKNOWN, tick->gpu_kib);
        mark->has_gpu_reading = true;
    } else if (!is_open && !mark->has_gpu_reading) {
        jg_phase_raise_peaks(phase, JG_UNKNOWN,
                             jg_min(tick->gpu_kib, jg_or(tick->gpu_kib_before, tick->gpu_kib)));
    }
}

static bool end(struct jg_shell *shell, struct jg_phase_table *table, const struct jg_tick *tick,
                const struct mark *closer)
{
    struct mark *mark = find_open(shell, closer->span.name, closer->span.thread, false);
    if (!mark)
        return false;
    mark->span.end_ns = jg_max(closer->span.start_ns, mark->span.start_ns);
    int64_t wall_ns = mark->span.end_ns - mark->span.start_ns;
    struct jg_phase *phase = jg_phase_table_change(table, mark->index);
    take_gpu_reading(phase, tick, mark);
    /* What follows the end says nothing of the phase, so its spike waits for no verdict. */
    if (phase->spike_kib > 0)
        jg_phase_raise_peaks(phase, phase->spike_kib, JG_UNKNOWN);
    struct jg_phase_row *row = &phase->row;
    row->count++;
    row->longest_ns = jg_max(row->longest_ns, wall_ns);
    if (!mark->is_repeat) {
        row->wall_ns += wall_ns;
        row->cpu_ns += tick->cpu_ns - mark->cpu_ns;
        row->added_kib += jg_or(tick->kib, 0) - jg_or(mark->kib, 0);
        phase->unseen_ns += mark->read_ns == closer->read_ns
                                ? jg_min(lateness_ns(mark), wall_ns)
                                : lateness_ns(mark) + lateness_ns(closer);
    }
    jg_phase_table_add_span(table, &mark->span);
    jg_buffer_remove(&shell->open, mark, sizeof *mark);
    return true;
}

static void list_open(struct jg_shell *shell, struct jg_phase_table *table,
                      const struct jg_tick *tick)
{
    JG_EACH_ITEM (mark, &shell->open, struct mark) {
        struct jg_phase *phase = jg_phase_table_change(table, mark->index);
        int64_t wall_ns = mark->is_repeat ? 0 : tick->to_ns - mark->span.start_ns;
        take_gpu_reading(phase, tick, mark);
        if (tick->job_has_ended)
            jg_phase_raise_peaks(phase, JG_UNKNOWN,
                                 jg_tick_gpu_kib_at_death(tick, mark->span.start_ns));
        phase->open_count++;
        phase->open_wall_ns += wall_ns;
        phase->open_cpu_ns += mark->is_repeat ? 0 : tick->cpu_ns - mark->cpu_ns;
        phase->open_unseen_ns += mark->is_repeat ? 0 : lateness_ns(mark);
        phase->row.longest_ns = jg_max(phase->row.longest_ns, wall_ns);
        struct jg_span_row span = mark->span;
        const struct jg_span_row *listed = JG_ITEMS(&table->open, struct jg_span_row);
        for (size_t i = 0; i < JG_ITEM_COUNT(&table->open, struct jg_span_row); i++)
            span.parent =
                listed[i].pid == 0 && listed[i].thread == span.thread ? (int64_t)i : span.parent;
        jg_phase_table_add_open(table, &span);
    }
}

static bool apply_waiting(struct jg_shell *shell, struct jg_phase_table *table,
                          const struct jg_tick *tick)
{
    bool all_matched = true;
    JG_EACH_ITEM (mark, &shell->waiting, struct mark) {
        mark->span.start_ns =
            jg_clamp(jg_untrusted_difference(mark->span.start_ns, tick->origin_ns), 0, tick->to_ns);
        mark->read_ns = tick->to_ns;
        shell->was_late |= lateness_ns(mark) > 0;
        if (mark->is_begin)
            begin(shell, table, tick, mark);
        else
            all_matched &= end(shell, table, tick, mark);
    }
    jg_buffer_clear(&shell->waiting);
    return all_matched;
}

bool jg_shell_read(struct jg_shell *shell, struct jg_phase_table *table, const struct jg_tick *tick,
                   bool defers)
{
    JG_EACH_ITEM (mark, &shell->open, const struct mark) {
        struct jg_phase *phase = jg_phase_table_change(table, mark->index);
        phase->spike_kib = jg_max(phase->spike_kib, tick->spike.top_kib);
    }
    /* Deferred marks get no share of the peak that the job's end reveals: it is from any time. */
    bool all_matched = !shell->has_deferred || defers || apply_waiting(shell, table, tick);
    shell->has_deferred = defers;
    JG_EACH_ITEM (mark, &shell->open, const struct mark) {
        bool has_peak = tick->peak_rose && mark->read_ns < tick->to_ns;
        jg_phase_raise_peaks(jg_phase_table_change(table, mark->index),
                             has_peak ? tick->peak_kib : tick->kib, JG_UNKNOWN);
    }
    all_matched &= defers || apply_waiting(shell, table, tick);
    list_open(shell, table, tick);
    return all_matched;
}
