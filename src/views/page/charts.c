#include "views/page/charts.h"

#include "base/clock.h"
#include "views/page/numbers.h"

/* One value for each window that has a sample. */
static void put_values(struct jg_json *json, const char *key, const struct jg_timeline *timeline,
                       const struct jg_curve *curve, enum jg_statistic statistic)
{
    JG_AUTO_BUFFER values = {0};
    const struct jg_bucket *bucket = curve->buckets;
    JG_EACH_ITEM (window, &timeline->windows, const struct jg_window) {
        double value = jg_bucket_get(*bucket++, statistic);
        if (jg_known(window->last_us))
            jg_buffer_add(&values, &value, sizeof value);
    }
    json->out->failed |= values.failed;
    jg_page_put_numbers(json, key, JG_ITEMS(&values, double), JG_ITEM_COUNT(&values, double),
                        curve->spec->digits);
}

static void put_curve(struct jg_json *json, const struct jg_timeline *timeline,
                      const struct jg_curve *curve)
{
    bool is_known = false, has_spread = false;
    for (size_t i = 0; i < JG_ITEM_COUNT(&timeline->windows, struct jg_window); i++) {
        is_known |= !isnan(jg_bucket_get(curve->buckets[i], JG_BUCKET_MEAN));
        has_spread |= curve->buckets[i].low < curve->buckets[i].high;
    }
    if (!is_known)
        return;
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "device", curve->series.device);
    jg_json_string(json, "name", curve->series.name);
    put_values(json, "mean", timeline, curve, JG_BUCKET_MEAN);
    if (curve->spec->has_extremes && has_spread) {
        put_values(json, "low", timeline, curve, JG_BUCKET_LOW);
        put_values(json, "high", timeline, curve, JG_BUCKET_HIGH);
    }
    jg_json_close(json, '}');
}

void jg_page_put_charts(struct jg_json *json, struct jg_timeline *timeline)
{
    const struct jg_allocation *allocation = &timeline->allocation;
    jg_json_open(json, "charts", '{');
    jg_json_number(json, "memory_limit", jg_real(allocation->memory_bytes));
    jg_json_bool(json, "limit_is_the_machine", allocation->memory_kind == JG_LIMIT_MACHINE);
    jg_json_number(json, "cores", jg_real(allocation->centicores) / 100);
    jg_json_open(json, "gpus", '[');
    JG_EACH_ITEM (gpu, &timeline->gpus, const struct jg_gpu_record) {
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "device", gpu->device);
        jg_json_name(json, "name", gpu->name);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
    jg_json_open(json, "times", '[');
    JG_EACH_ITEM (window, &timeline->windows, const struct jg_window) {
        if (jg_known(window->last_us))
            jg_json_number(json, NULL, jg_seconds(window->last_us));
    }
    jg_json_close(json, ']');
    jg_json_open(json, "series", '[');
    JG_EACH_ITEM (curve, &timeline->curves, const struct jg_curve)
        put_curve(json, timeline, curve);
    jg_json_close(json, ']');
    jg_bands_put(json, &timeline->bands);
    jg_json_close(json, '}');
}
