#include "analysis/digest/marks.h"

enum {
    MOST_OPEN = 512,
    MOST_FAILURES = 32
};

static void take_phases(struct jg_mark_log *log, struct jg_cursor payload)
{
    log->dropped_spans = jg_get_signed(&payload);
    log->lost_phases = jg_get_signed(&payload);
    struct jg_phase_row row;
    while (jg_cursor_has_more(&payload) && jg_phase_row_get(&payload, &row)) {
        while (JG_ITEM_COUNT(&log->phases, struct jg_phase_row) <= (size_t)row.index &&
               !log->phases.failed)
            jg_buffer_add(&log->phases, &(struct jg_phase_row){.parent = -1}, sizeof row);
        if (!log->phases.failed)
            JG_ITEMS(&log->phases, struct jg_phase_row)[row.index] = row;
    }
}

static void take_open(struct jg_mark_log *log, struct jg_cursor payload)
{
    jg_buffer_clear(&log->open);
    struct jg_span_row row;
    for (int i = 0;
         i < MOST_OPEN && jg_cursor_has_more(&payload) && jg_span_row_get(&payload, &row); i++) {
        row.parent = row.parent < i ? row.parent : -1;
        jg_buffer_add(&log->open, &row, sizeof row);
    }
}

static void take_failure(struct jg_mark_log *log, struct jg_cursor payload)
{
    struct jg_failure failure = {0};
    if (JG_ITEM_COUNT(&log->failures, struct jg_failure) == MOST_FAILURES) {
        struct jg_failure *middle = &JG_ITEMS(&log->failures, struct jg_failure)[MOST_FAILURES / 2];
        jg_failure_free(middle);
        memmove(middle, middle + 1, (MOST_FAILURES / 2 - 1) * sizeof failure);
        log->failures.size -= sizeof failure;
    }
    if (!jg_buffer_reserve(&log->failures, sizeof failure))
        return;
    jg_fields_get(payload, jg_failure_fields, &failure);
    jg_buffer_add(&log->failures, &failure, sizeof failure);
}

void jg_mark_log_add(struct jg_mark_log *log, const struct jg_record *record)
{
    if (record->type == JG_RECORD_PHASES)
        take_phases(log, record->payload);
    else if (record->type == JG_RECORD_OPEN_PHASES)
        take_open(log, record->payload);
    else if (record->type == JG_RECORD_FAILURE)
        take_failure(log, record->payload);
}

void jg_mark_log_free(struct jg_mark_log *log)
{
    JG_EACH_ITEM (failure, &log->failures, struct jg_failure)
        jg_failure_free(failure);
    jg_buffer_free(&log->failures);
    jg_buffer_free(&log->phases);
    jg_buffer_free(&log->open);
}

static const struct jg_phase_row *parent_of(const struct jg_mark_log *log,
                                            const struct jg_phase_row *row)
{
    const struct jg_phase_row *rows = JG_ITEMS(&log->phases, struct jg_phase_row);
    return row->parent >= 0 && row->parent < row->index && rows[row->parent].count > 0
               ? &rows[row->parent]
               : NULL;
}

void jg_mark_log_list(const struct jg_mark_log *log, struct jg_buffer *list)
{
    JG_EACH_ITEM (row, &log->phases, const struct jg_phase_row) {
        struct jg_listed_phase fresh = {row, parent_of(log, row), 0};
        size_t count = JG_ITEM_COUNT(list, struct jg_listed_phase),
               place = fresh.parent ? 0 : count;
        if (row->count <= 0 || !jg_buffer_reserve(list, sizeof fresh))
            continue;
        struct jg_listed_phase *listed = JG_ITEMS(list, struct jg_listed_phase);
        while (place < count && listed[place].row != fresh.parent)
            place++;
        fresh.depth = place < count ? listed[place++].depth + 1 : 0;
        while (place < count && listed[place].depth >= fresh.depth)
            place++;
        memmove(listed + place + 1, listed + place, (count - place) * sizeof fresh);
        listed[place] = fresh;
        list->size += sizeof fresh;
    }
}
