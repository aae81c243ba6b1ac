#include "views/json/totals.h"

#include "views/json/parts.h"

void jg_json_figures(struct jg_json *json, const char *object, const struct jg_totals *totals,
                     enum jg_part part)
{
    for (const struct jg_figure *figure = jg_figures; figure->key; figure++) {
        if (figure->object && strcmp(figure->object, object) == 0 && (int)part < figure->parts)
            (figure->has_fraction ? jg_json_number : jg_json_whole)(
                json, figure->key, jg_totals_get(totals, figure, (int)part));
    }
}

void jg_json_object_of_figures(struct jg_json *json, const char *object,
                               const struct jg_totals *totals, enum jg_part part)
{
    jg_json_open(json, object, '{');
    jg_json_figures(json, object, totals, part);
    jg_json_close(json, '}');
}

static void put_peak_parts(struct jg_json *json, const struct jg_peak_parts *parts)
{
    if (isnan(parts->bytes[JG_PART_PRIVATE])) {
        jg_json_string(json, "peak_parts", NULL);
        return;
    }
    jg_json_open(json, "peak_parts", '{');
    jg_json_whole(json, "private_bytes", parts->bytes[JG_PART_PRIVATE]);
    jg_json_whole(json, "shared_bytes", parts->bytes[JG_PART_SHARED]);
    jg_json_whole(json, "tmpfs_bytes", parts->bytes[JG_PART_TMPFS]);
    jg_json_whole(json, "huge_bytes", parts->bytes[JG_PART_HUGE]);
    jg_json_close(json, '}');
}

void jg_json_cpu_and_memory(struct jg_json *json, const struct jg_totals *totals, enum jg_part part)
{
    jg_json_object_of_figures(json, "cpu", totals, part);
    jg_json_open(json, "memory", '{');
    jg_json_figures(json, "memory", totals, part);
    if (part == JG_WHOLE_TREE) {
        jg_json_string(json, "source",
                       isnan(totals->tree.peak_bytes) ? NULL
                                                      : jg_peak_source_names[totals->peak_source]);
        put_peak_parts(json, &totals->peak_parts);
    }
    jg_json_close(json, '}');
}
