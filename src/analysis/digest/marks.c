#include "analysis/digest/marks.h"

#include "analysis/digest/traceback.h"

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

static void take_failure(struct jg_mark_log *log, struct jg_cursor payload,
                         struct jg_stack_table *table)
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
    failure.stack = jg_stack_of_failure(table, &failure);
    jg_buffer_add(&log->failures, &failure, sizeof failure);
}

void jg_mark_log_add(struct jg_mark_log *log, const struct jg_record *record,
                     struct jg_stack_table *table)
{
    if (record->type == JG_RECORD_PHASES)
        take_phases(log, record->payload);
    else if (record->type == JG_RECORD_OPEN_PHASES)
        take_open(log, record->payload);
    else if (record->type == JG_RECORD_FAILURE)
        take_failure(log, record->payload, table);
}

void jg_mark_log_free(struct jg_mark_log *log)
{
    JG_EACH_ITEM (failure, &log->failures, struct jg_failure)
        jg_failure_free(failure);
    jg_buffer_free(&log->failures);
    jg_buffer_free(&log->phases);
    jg_buffer_free(&log->open);
}
