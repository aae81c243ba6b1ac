#include "recording/phases.h"

#include "recording/masking.h"

static void put_texts(struct jg_buffer *out, const char *name, const char *metadata)
{
    jg_put_masked(out, name, strlen(name), jg_mask_bytes);
    jg_put_masked(out, metadata, strlen(metadata), jg_mask_metadata);
}

static void get_texts(struct jg_cursor *payload, char *name, char *metadata)
{
    jg_get_masked(payload, name, JG_PHASE_TEXT_BYTES, jg_mask_bytes);
    jg_get_masked(payload, metadata, JG_PHASE_METADATA_BYTES, jg_mask_metadata);
}

void jg_phase_row_put(struct jg_buffer *out, const struct jg_phase_row *row)
{
    put_texts(out, row->name, row->metadata);
    const int64_t numbers[] = {row->index,         row->parent,     row->count,
                               row->wall_ns,       row->cpu_ns,     row->longest_ns,
                               row->peak_kib,      row->added_kib,  row->gpu_peak_kib,
                               row->gpu_added_kib, row->is_function};
    for (size_t i = 0; i < JG_COUNT(numbers); i++)
        jg_put_signed(out, numbers[i]);
}

bool jg_phase_row_get(struct jg_cursor *payload, struct jg_phase_row *row)
{
    get_texts(payload, row->name, row->metadata);
    int64_t *numbers[] = {&row->index,         &row->parent,     &row->count,
                          &row->wall_ns,       &row->cpu_ns,     &row->longest_ns,
                          &row->peak_kib,      &row->added_kib,  &row->gpu_peak_kib,
                          &row->gpu_added_kib, &row->is_function};
    for (size_t i = 0; i < JG_COUNT(numbers); i++)
        *numbers[i] = jg_get_signed(payload);
    return !payload->failed && row->index >= 0 && row->index < JG_MOST_PHASES;
}

void jg_span_row_put(struct jg_buffer *out, const struct jg_span_row *row)
{
    put_texts(out, row->name, row->metadata);
    jg_put_signed(out, row->pid);
    jg_put_signed(out, row->thread);
    jg_put_signed(out, row->depth);
    jg_put_signed(out, row->parent);
    jg_put_signed(out, row->start_ns);
    jg_put_signed(out, row->end_ns);
}

bool jg_span_row_get(struct jg_cursor *payload, struct jg_span_row *row)
{
    get_texts(payload, row->name, row->metadata);
    row->pid = jg_get_signed(payload);
    row->thread = jg_get_signed(payload);
    row->depth = jg_get_signed(payload);
    row->parent = jg_get_signed(payload);
    row->start_ns = jg_get_signed(payload);
    row->end_ns = jg_get_signed(payload);
    return !payload->failed;
}

const struct jg_field jg_failure_fields[] = {
    JG_FIELD(INTEGER, struct jg_failure, time_us), JG_FIELD(INTEGER, struct jg_failure, pid),
    JG_FIELD(INTEGER, struct jg_failure, rank),    JG_FIELD(INTEGER, struct jg_failure, is_fatal),
    JG_FIELD(TEXT, struct jg_failure, kind),       JG_FIELD(TEXT, struct jg_failure, exception),
    JG_FIELD(TEXT, struct jg_failure, message),    JG_FIELD(BUFFER, struct jg_failure, traceback),
    JG_FIELD(BUFFER, struct jg_failure, phases),   JG_FIELD(BUFFER, struct jg_failure, frames),
    JG_FIELD(INTEGER, struct jg_failure, signal),  {0},
};

bool jg_failure_is_crash(const struct jg_failure *failure)
{
    return strcmp(failure->kind, "crash") == 0;
}

void jg_failure_free(struct jg_failure *failure)
{
    jg_buffer_free(&failure->traceback);
    jg_buffer_free(&failure->frames);
    jg_buffer_free(&failure->phases);
}
