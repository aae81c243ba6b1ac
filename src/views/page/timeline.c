#include "views/page/timeline.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"

enum {
    MOST_OWN_GAUGES = 24,
    MOST_BUCKETS = 1 << 19,
};

int64_t jg_timeline_numbers_per_window(const struct jg_reader *reader)
{
    int64_t count = 1;
    for (int i = 0, own_gauges = 0; i < reader->series_count; i++) {
        const struct jg_curve_spec *spec = jg_curve_spec_find(&reader->series[i]);
        if (spec && (spec->scope != JG_OWN_GAUGE || own_gauges++ < MOST_OWN_GAUGES))
            count += spec->has_extremes ? 3 : 1;
    }
    return count;
}

static void add_curve(struct jg_timeline *timeline, int index)
{
    const struct jg_series *series = &timeline->reader.series[index];
    const struct jg_curve_spec *spec = jg_curve_spec_find(series);
    size_t windows = JG_ITEM_COUNT(&timeline->windows, struct jg_window);
    if (!spec || JG_ITEM_COUNT(&timeline->curves, struct jg_curve) * windows >= MOST_BUCKETS ||
        (spec->scope == JG_OWN_GAUGE && timeline->own_gauges++ >= MOST_OWN_GAUGES) ||
        !jg_buffer_reserve(&timeline->curves, sizeof(struct jg_curve)))
        return;
    struct jg_curve curve;
    timeline->curves.failed = !jg_curve_init(&curve, series, index, windows);
    jg_buffer_add(&timeline->curves, &curve, sizeof curve);
}

static void add_new_series(struct jg_timeline *timeline)
{
    timeline->definitions = timeline->reader.definitions;
    for (int i = 0; i < timeline->reader.series_count; i++) {
        if (timeline->is_seen[i] || !timeline->reader.series[i].name[0])
            continue;
        timeline->is_seen[i] = true;
        add_curve(timeline, i);
    }
    JG_EACH_ITEM (curve, &timeline->curves, struct jg_curve) {
        if (curve->spec->peak_metric != JG_METRIC_COUNT)
            curve->peak_index =
                jg_reader_find(&timeline->reader, curve->spec->peak_metric, curve->series.device);
    }
}

static void add_sample(struct jg_timeline *timeline, const struct jg_sample *sample,
                       enum jg_stream stream)
{
    if (timeline->definitions != timeline->reader.definitions)
        add_new_series(timeline);
    int64_t from_us = jg_or(timeline->last_us[stream], sample->time_us);
    int64_t to_us = timeline->last_us[stream] = jg_max(sample->time_us, from_us);
    size_t index = jg_windows_find(&timeline->windows, to_us);
    struct jg_window *window = &JG_ITEMS(&timeline->windows, struct jg_window)[index];
    window->last_us = jg_max(window->last_us, to_us);
    jg_curves_add(&timeline->curves, &(struct jg_tick){timeline->reader.series, sample, stream,
                                                       index, to_us, jg_seconds(to_us - from_us)});
}

static void take_sample(void *context, const struct jg_reader *reader)
{
    add_sample(context, &reader->sample, JG_SAMPLE_STREAM);
}

/* Each record starts afresh, since minutes may be missing before it. */
static void take_detail(struct jg_timeline *timeline, struct jg_cursor payload)
{
    jg_sample_reset(&timeline->detail);
    timeline->last_us[JG_DETAIL_STREAM] = JG_UNKNOWN;
    JG_EACH_ITEM (curve, &timeline->curves, struct jg_curve) {
        curve->counters[JG_DETAIL_STREAM].is_known = false;
        curve->peaks[JG_DETAIL_STREAM] = NAN;
    }
    while (jg_cursor_has_more(&payload) && jg_sample_get(jg_get_bytes(&payload), &timeline->detail))
        add_sample(timeline, &timeline->detail, JG_DETAIL_STREAM);
}

static void add_calls(struct jg_timeline *timeline, struct jg_cursor payload, bool only_open)
{
    struct jg_span_row call;
    while (jg_cursor_has_more(&payload) && jg_span_row_get(&payload, &call)) {
        if (!only_open || call.end_ns < 0)
            jg_bands_add(&timeline->bands, &call);
    }
}

static void take_record(void *context, const struct jg_reader *reader,
                        const struct jg_record *record)
{
    (void)reader;
    struct jg_timeline *timeline = context;
    struct jg_cursor payload = record->payload;
    if (record->type == JG_RECORD_DETAIL) {
        take_detail(timeline, payload);
    } else if (record->type == JG_RECORD_START) {
        jg_fields_get(payload, jg_start_fields, &timeline->start);
    } else if (record->type == JG_RECORD_ALLOCATION) {
        jg_fields_get(payload, jg_allocation_fields, &timeline->allocation);
    } else if (record->type == JG_RECORD_GPU) {
        struct jg_gpu_record gpu;
        jg_fields_get(payload, jg_gpu_record_fields, &gpu);
        jg_gpu_records_keep(&timeline->gpus, &gpu);
    } else if (record->type == JG_RECORD_SPANS && timeline->bands.most > 0) {
        add_calls(timeline, payload, false);
    } else if (record->type == JG_RECORD_OPEN_PHASES && timeline->bands.most > 0) {
        jg_buffer_clear(&timeline->open_calls);
        jg_buffer_add(&timeline->open_calls, payload.at, (size_t)(payload.end - payload.at));
    } else {
        jg_page_code_take_record(timeline->code, record);
    }
}

int jg_timeline_read(struct jg_timeline **timeline, const char *path,
                     const struct jg_timeline_plan *plan, struct jg_error *error)
{
    struct jg_timeline *fresh = *timeline = calloc(1, sizeof *fresh);
    if (fresh)
        jg_windows_cut(&fresh->windows, plan->span_us, plan->window_count, &plan->key_times);
    if (!fresh || fresh->windows.failed)
        return jg_fail(error, ENOMEM, "cannot read %s", path);
    fresh->bands = (struct jg_bands){.most = plan->most_bands, .span_us = plan->span_us};
    fresh->code = plan->code;
    jg_fields_reset(jg_allocation_fields, &fresh->allocation);
    fresh->last_us[JG_SAMPLE_STREAM] = JG_UNKNOWN;
    fresh->reader.visitor = (struct jg_visitor){fresh, take_sample, take_record};
    int status = jg_reader_read_file(&fresh->reader, path, error);
    if (status < 0)
        return status;
    add_calls(fresh, jg_cursor_over(&fresh->open_calls), true);
    return fresh->curves.failed ? jg_fail(error, ENOMEM, "cannot read %s", path) : 0;
}

void jg_timeline_free(struct jg_timeline **timeline)
{
    if (!*timeline)
        return;
    JG_EACH_ITEM (curve, &(*timeline)->curves, struct jg_curve)
        free(curve->buckets);
    jg_buffer_free(&(*timeline)->curves);
    jg_buffer_free(&(*timeline)->windows);
    jg_buffer_free(&(*timeline)->gpus);
    jg_buffer_free(&(*timeline)->start.command);
    jg_bands_free(&(*timeline)->bands);
    jg_buffer_free(&(*timeline)->open_calls);
    jg_reader_free(&(*timeline)->reader);
    free(*timeline);
    *timeline = NULL;
}
