#include "views/export/reference.h"

#include "recording/metrics.h"

static const char *kind_of(const struct jg_metric_info *metric)
{
    return metric->is_peak ? "peak" : metric->kind == JG_COUNTER ? "total" : "level";
}

void jg_view_metrics_table(struct jg_buffer *out)
{
    jg_buffer_add_text(out, "| Name | Unit | Kind | Is |\n|---|---|---|---|\n");
    for (const struct jg_metric_info *at = jg_metrics; at < jg_metrics + JG_METRIC_COUNT; at++)
        jg_buffer_printf(out, "| `%s` | %s | %s | %s |\n", at->name, at->unit->name, kind_of(at),
                         at->help);
}

void jg_view_metrics_json(struct jg_json *json)
{
    jg_json_open(json, NULL, '[');
    for (const struct jg_metric_info *at = jg_metrics; at < jg_metrics + JG_METRIC_COUNT; at++) {
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "name", at->name);
        jg_json_string(json, "unit", at->unit->name);
        jg_json_string(json, "kind", kind_of(at));
        jg_json_string(json, "help", at->help);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}
