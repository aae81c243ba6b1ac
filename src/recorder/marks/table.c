#include "recorder/marks/table.h"

#include "base/clock.h"
#include "base/secrets.h"
#include "base/text.h"
#include "marks/wire.h"

/* From when a process loses its GPUs to when it is seen to have ended. */
#define LONGEST_DEATH_NS INT64_C(2000000000)

enum {
    MOST_OPEN_ROWS = 256,
    MOST_ABANDONED_ROWS = 64,
    LARGEST_RECORD_BYTES = JG_LARGEST_PAYLOAD / 2,
    /* Brief calls get only this part of the timeline, so that long ones always have room. */
    PARTS_OF_ROOM = 8,
    /* A phase whose samples missed more than this part of its time has no figures from them. */
    PARTS_OF_TIME = 10,
};

void jg_tick_follow_gpu(struct jg_tick *tick, const struct jg_tick *before)
{
    bool falls = jg_or(tick->gpu_kib, 0) < before->gpu_kib;
    tick->gpu_kib_before = before->gpu_kib;
    tick->gpu_fell_ns = falls ? tick->to_ns : before->gpu_fell_ns;
    tick->gpu_kib_before_fall = falls ? before->gpu_kib : before->gpu_kib_before_fall;
}

void jg_tick_find_spike(struct jg_tick *tick, struct jg_spikes *spikes)
{
    /* Mapping a file takes faults too. */
    int64_t mapped_kib = jg_distance(tick->files_kib, tick->files_kib_before);
    int64_t grown_kib = jg_clamp(tick->kib - tick->kib_before, 0, tick->faulted_kib);
    tick->faulted_kib = jg_max(tick->faulted_kib - mapped_kib, grown_kib);
    const struct jg_spike_input stretch = {tick->to_ns - tick->from_ns, tick->kib_before, tick->kib,
                                           tick->faulted_kib, tick->peak_kib};
    tick->spike = jg_spikes_next(spikes, &stretch);
}

int64_t jg_tick_gpu_kib_at_death(const struct jg_tick *tick, int64_t start_ns)
{
    bool died_with_it = tick->gpu_fell_ns > jg_max(start_ns, 0) &&
                        tick->to_ns - tick->gpu_fell_ns <= LONGEST_DEATH_NS;
    return died_with_it ? tick->gpu_kib_before_fall : JG_UNKNOWN;
}

int jg_phase_table_find(struct jg_phase_table *table, const char *given, int parent)
{
    /* Names that differ only in a secret are one phase. */
    char name[JG_PHASE_TEXT_BYTES];
    jg_text_copy(name, sizeof name, given);
    jg_mask_text(name);
    int index = (int)JG_ITEM_COUNT(&table->phases, struct jg_phase), others = -1;
    JG_EACH_ITEM (phase, &table->phases, const struct jg_phase) {
        if (strcmp(phase->row.name, name) == 0)
            return (int)phase->row.index;
        others = phase->row.name[0] ? others : (int)phase->row.index;
    }
    if (index == JG_MOST_PHASES)
        return others;
    bool is_for_others = index == JG_MOST_PHASES - 1 && others < 0;
    struct jg_phase fresh = {.row = {.index = index,
                                     .parent = is_for_others ? -1 : parent,
                                     .peak_kib = JG_UNKNOWN,
                                     .gpu_peak_kib = JG_UNKNOWN,
                                     .gpu_added_kib = JG_UNKNOWN},
                             .open_peak_kib = JG_UNKNOWN,
                             .open_gpu_kib = JG_UNKNOWN};
    jg_text_copy(fresh.row.name, sizeof fresh.row.name, is_for_others ? "" : name);
    jg_buffer_add(&table->phases, &fresh, sizeof fresh);
    return index;
}

struct jg_phase *jg_phase_table_change(struct jg_phase_table *table, int index)
{
    static struct jg_phase nowhere; /* for when memory has run out */
    if ((size_t)index >= JG_ITEM_COUNT(&table->phases, struct jg_phase))
        return &nowhere;
    struct jg_phase *phase = &JG_ITEMS(&table->phases, struct jg_phase)[index];
    phase->is_unwritten = true;
    return phase;
}

void jg_phase_raise_peaks(struct jg_phase *phase, int64_t kib, int64_t gpu_kib)
{
    phase->row.peak_kib = jg_max(phase->row.peak_kib, kib);
    phase->row.gpu_peak_kib = jg_max(phase->row.gpu_peak_kib, gpu_kib);
}

void jg_phase_table_begin_tick(struct jg_phase_table *table)
{
    jg_buffer_clear(&table->open);
    JG_EACH_ITEM (phase, &table->phases, struct jg_phase) {
        phase->open_count = phase->open_wall_ns = phase->open_cpu_ns = phase->open_unseen_ns = 0;
        phase->open_peak_kib = phase->open_gpu_kib = JG_UNKNOWN;
        phase->open_unknown = 0;
    }
}

void jg_phase_table_settle_spikes(struct jg_phase_table *table, enum jg_spike_verdict verdict)
{
    JG_EACH_ITEM (phase, &table->phases, struct jg_phase) {
        if (verdict == JG_SPIKE_CONFIRMED && phase->spike_kib > jg_or(phase->row.peak_kib, 0)) {
            phase->row.peak_kib = phase->spike_kib;
            phase->is_unwritten = true;
        }
        if (verdict != JG_SPIKE_UNDECIDED)
            phase->spike_kib = 0;
    }
}

int64_t jg_phase_table_lowest_open_kib(const struct jg_phase_table *table)
{
    int64_t kib = INT64_MAX;
    JG_EACH_ITEM (phase, &table->phases, const struct jg_phase) {
        if (phase->open_count > 0 && !((phase->unknown | phase->open_unknown) & JG_UNKNOWN_MEMORY))
            kib = jg_min(kib, jg_or(jg_max(phase->row.peak_kib, phase->open_peak_kib), 0));
    }
    return kib == INT64_MAX ? JG_UNKNOWN : kib;
}

int jg_phase_table_add_open(struct jg_phase_table *table, const struct jg_span_row *span)
{
    size_t place = JG_ITEM_COUNT(&table->open, struct jg_span_row);
    if (place < MOST_OPEN_ROWS)
        jg_buffer_add(&table->open, span, sizeof *span);
    return place < MOST_OPEN_ROWS && !table->open.failed ? (int)place : -1;
}

void jg_phase_table_add_death(struct jg_phase_table *table, const struct jg_span_row *span)
{
    if (JG_ITEM_COUNT(&table->abandoned, struct jg_span_row) == MOST_ABANDONED_ROWS)
        jg_buffer_drop_front(&table->abandoned, sizeof *span);
    jg_buffer_add(&table->abandoned, span, sizeof *span);
}

/* Until they are written, the abandoned name their parents by the distance back to them. */
void jg_phase_table_abandon(struct jg_phase_table *table, size_t first, int64_t end_ns)
{
    for (size_t i = first; i < JG_ITEM_COUNT(&table->open, struct jg_span_row); i++) {
        struct jg_span_row span = JG_ITEMS(&table->open, struct jg_span_row)[i];
        int64_t parent = span.parent;
        span.end_ns = end_ns;
        span.parent = -1;
        jg_phase_table_add_span(table, &span);
        span.parent = parent < 0 ? 0 : (int64_t)i - parent;
        jg_phase_table_add_death(table, &span);
    }
    table->open.size =
        (size_t)jg_min((int64_t)table->open.size, (int64_t)(first * sizeof(struct jg_span_row)));
}

void jg_phase_table_add_span(struct jg_phase_table *table, const struct jg_span_row *span)
{
    struct jg_budget *room = &table->span_bytes;
    bool is_brief = span->end_ns - span->start_ns < JG_LONG_SPAN_NS;
    if (room->spent >= room->most / (is_brief ? PARTS_OF_ROOM : 1) ||
        table->spans.size > LARGEST_RECORD_BYTES) {
        table->dropped_spans++;
        return;
    }
    size_t before = table->spans.size;
    jg_span_row_put(&table->spans, span);
    room->spent += (int64_t)(table->spans.size - before);
}

static void write_open(struct jg_phase_table *table, struct jg_writer *writer, bool may_be_long)
{
    enum {
        SHORT_BYTES = 256
    };
    struct jg_buffer *payload = &table->payload;
    jg_buffer_clear(payload);
    JG_EACH_ITEM (span, &table->open, const struct jg_span_row)
        jg_span_row_put(payload, span);
    int64_t first = (int64_t)JG_ITEM_COUNT(&table->open, struct jg_span_row), place = first;
    JG_EACH_ITEM (kept, &table->abandoned, const struct jg_span_row) {
        struct jg_span_row span = *kept;
        span.parent = span.parent > 0 && place - span.parent >= first ? place - span.parent : -1;
        jg_span_row_put(payload, &span);
        place++;
    }
    /* The main process comes first, and a reader stops at a row that is cut. */
    if (!may_be_long && payload->size > SHORT_BYTES)
        payload->size = SHORT_BYTES;
    if (payload->size == table->open_written.size &&
        (payload->size == 0 || memcmp(payload->data, table->open_written.data, payload->size) == 0))
        return;
    jg_writer_add_record(writer, JG_RECORD_OPEN_PHASES, payload);
    table->row_bytes.spent += jg_max((int64_t)payload->size - SHORT_BYTES, 0);
    jg_buffer_clear(&table->open_written);
    jg_buffer_add(&table->open_written, payload->data, payload->size);
}

static void begin_rows(struct jg_phase_table *table)
{
    jg_buffer_clear(&table->payload);
    jg_put_signed(&table->payload, table->dropped_spans);
    jg_put_signed(&table->payload, table->lost_phases);
}

static struct jg_phase_row row_with_open_calls(const struct jg_phase *phase)
{
    struct jg_phase_row row = phase->row;
    row.count += phase->open_count;
    row.wall_ns = jg_max(row.wall_ns + phase->open_wall_ns, 0);
    row.cpu_ns = jg_max(row.cpu_ns + phase->open_cpu_ns, 0);
    row.peak_kib = jg_max(row.peak_kib, phase->open_peak_kib);
    row.gpu_peak_kib = jg_max(row.gpu_peak_kib, phase->open_gpu_kib);
    unsigned unknown = phase->unknown | phase->open_unknown;
    if (phase->unseen_ns + phase->open_unseen_ns > row.wall_ns / PARTS_OF_TIME)
        unknown |= JG_UNKNOWN_CPU | JG_UNKNOWN_MEMORY | JG_UNKNOWN_GPU;
    if (unknown & JG_UNKNOWN_CPU)
        row.cpu_ns = JG_UNKNOWN;
    if (unknown & JG_UNKNOWN_MEMORY)
        row.peak_kib = row.added_kib = JG_UNKNOWN;
    if (unknown & JG_UNKNOWN_GPU)
        row.gpu_peak_kib = JG_UNKNOWN;
    if (unknown & JG_UNKNOWN_TIME)
        row.wall_ns = row.longest_ns = JG_UNKNOWN;
    return row;
}

static void write_rows(struct jg_phase_table *table, struct jg_writer *writer, bool whole)
{
    int64_t before = writer->total_bytes;
    begin_rows(table);
    size_t empty_size = table->payload.size;
    JG_EACH_ITEM (phase, &table->phases, struct jg_phase) {
        struct jg_phase_row row = row_with_open_calls(phase);
        if (phase->is_unwritten && row.count > 0)
            jg_phase_row_put(&table->payload, &row);
        phase->is_unwritten = false;
        if (table->payload.size > LARGEST_RECORD_BYTES) {
            jg_writer_add_record(writer, JG_RECORD_PHASES, &table->payload);
            begin_rows(table);
        }
    }
    if (table->payload.size > empty_size || (whole && table->lost_phases > 0))
        jg_writer_add_record(writer, JG_RECORD_PHASES, &table->payload);
    table->row_bytes.spent += writer->total_bytes - before;
}

void jg_phase_table_write(struct jg_phase_table *table, struct jg_writer *writer, int64_t now_us,
                          bool whole)
{
    enum {
        WRITES_PER_AGE = 50
    };
    if (table->phases.size == 0 && table->lost_phases == 0)
        return;
    bool has_room = jg_budget_left(&table->row_bytes, now_us) > 0;
    jg_budget_left(&table->span_bytes, now_us);
    if (table->spans.size > 0)
        jg_writer_add_record(writer, JG_RECORD_SPANS, &table->spans);
    jg_buffer_clear(&table->spans);
    write_open(table, writer, has_room || whole);
    /* So a recording that is cut short has totals that are 2% old at most. */
    if (whole || (has_room && now_us >= table->rows_due_us)) {
        write_rows(table, writer, whole);
        table->rows_due_us = now_us + now_us / WRITES_PER_AGE;
    }
}

void jg_phase_table_free(struct jg_phase_table *table)
{
    struct jg_buffer *buffers[] = {&table->phases,       &table->open,  &table->abandoned,
                                   &table->open_written, &table->spans, &table->payload};
    for (size_t i = 0; i < JG_COUNT(buffers); i++)
        jg_buffer_free(buffers[i]);
}
