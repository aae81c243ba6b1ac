#include "recording/series.h"

#include "base/text.h"
#include "recording/masking.h"

int jg_frame_add(struct jg_frame *frame, enum jg_metric metric, enum jg_scope scope)
{
    return jg_frame_add_on(frame, metric, jg_scope_names[scope]);
}

int jg_frame_add_on(struct jg_frame *frame, enum jg_metric metric, const char *device)
{
    if (frame->count == JG_MOST_SERIES)
        return -1;
    const struct jg_metric_info *info = &jg_metrics[metric];
    struct jg_series *series = &frame->series[frame->count];
    *series = (struct jg_series){.kind = info->kind,
                                 .multiplier = info->unit->multiplier,
                                 .divisor = info->unit->divisor,
                                 .metric = metric,
                                 .scope = jg_scope_named(device)};
    jg_text_copy(series->name, sizeof series->name, info->name);
    jg_text_copy(series->device, sizeof series->device, device);
    jg_text_copy(series->unit, sizeof series->unit, info->unit->name);
    frame->values[frame->count] = JG_UNKNOWN;
    return frame->count++;
}

int jg_frame_add_own(struct jg_frame *frame, const char *name)
{
    if (frame->count == JG_MOST_SERIES)
        return -1;
    struct jg_series *series = &frame->series[frame->count];
    *series = (struct jg_series){
        .kind = JG_GAUGE, .divisor = 1, .metric = JG_METRIC_COUNT, .scope = JG_OWN_GAUGE};
    jg_text_copy(series->name, sizeof series->name, name);
    jg_text_copy(series->device, sizeof series->device, jg_scope_names[JG_OWN_GAUGE]);
    frame->values[frame->count] = JG_UNKNOWN;
    return frame->count++;
}

int jg_frame_find(const struct jg_frame *frame, enum jg_metric metric, enum jg_scope scope)
{
    for (int i = 0; i < frame->count; i++) {
        if (frame->series[i].metric == metric && frame->series[i].scope == scope)
            return i;
    }
    return -1;
}

int jg_frame_find_on(const struct jg_frame *frame, enum jg_metric metric, const char *device)
{
    for (int i = 0; i < frame->count; i++) {
        if (frame->series[i].metric == metric && strcmp(frame->series[i].device, device) == 0)
            return i;
    }
    return -1;
}

void jg_series_put(struct jg_buffer *out, int index, const struct jg_series *series)
{
    jg_put_unsigned(out, (uint64_t)index);
    jg_put_masked(out, series->name, strlen(series->name), jg_mask_bytes);
    jg_put_text(out, series->device);
    jg_put_text(out, series->unit);
    jg_put_unsigned(out, series->kind);
    jg_put_signed(out, series->multiplier);
    jg_put_signed(out, series->divisor);
}

int jg_series_get(struct jg_cursor payload, struct jg_series *series)
{
    uint64_t index = jg_get_unsigned(&payload);
    jg_get_masked(&payload, series->name, sizeof series->name, jg_mask_bytes);
    jg_get_text(&payload, series->device, sizeof series->device);
    jg_get_text(&payload, series->unit, sizeof series->unit);
    series->kind = jg_get_unsigned(&payload) == JG_COUNTER ? JG_COUNTER : JG_GAUGE;
    series->multiplier = jg_get_signed(&payload);
    series->divisor = jg_get_signed(&payload);
    series->metric = jg_metric_named(series->name);
    series->scope = jg_scope_named(series->device);
    if (payload.failed || index >= JG_MOST_SERIES || series->multiplier < 0 || series->divisor < 1)
        return -1;
    return (int)index;
}
