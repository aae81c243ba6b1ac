/* One recording's row in the page's heat map, which shows all ranks over the same time. */
#include "base/clock.h"
#include "views/page/charts.h"
#include "views/page/numbers.h"

static const struct layer {
    const char *key;
    enum jg_scope scope;
    enum jg_metric metric;
    int digits;
    enum jg_statistic statistic;
} layers[] = {
    {"memory", JG_TREE, JG_MEMORY, 3, JG_BUCKET_HIGH},
    {"cpu", JG_TREE, JG_CPU_CORES, 3, JG_BUCKET_MEAN},
    {"gpu", JG_GPU, JG_GPU_JOB_UTIL, 2, JG_BUCKET_MEAN},
    {"gpu_memory", JG_GPU, JG_GPU_JOB_MEMORY, 3, JG_BUCKET_HIGH},
};

struct row {
    double offset_seconds;
    struct jg_time_grid grid;
    float columns[JG_MOST_HEAT_COLUMNS * JG_BUCKET_FLOATS];
};

/* A time of the recording as one of the job, a microsecond or more before the row ends. */
static int64_t job_time_us(const struct row *row, int64_t time_us)
{
    double job_us = jg_larger(row->offset_seconds * JG_SECOND + (double)time_us, 0);
    return jg_min((int64_t)jg_smaller(job_us, JG_LATEST_TIME_US),
                  row->grid.width_us * row->grid.count - 2);
}

/* A window's samples stand for the time since the sample before them, which may span columns. */
static void add_curve(struct row *row, const struct jg_timeline *timeline,
                      const struct jg_curve *curve)
{
    const struct jg_bucket *bucket = curve->buckets;
    int64_t from_us = job_time_us(row, 0);
    JG_EACH_ITEM (window, &timeline->windows, const struct jg_window) {
        int64_t to_us = jg_max(job_time_us(row, jg_or(window->last_us, 0)), from_us);
        if (bucket->seconds > 0)
            jg_time_grid_add(&row->grid, row->columns,
                             &(struct jg_interval){from_us, jg_max(to_us, from_us + 1), bucket->low,
                                                   bucket->high,
                                                   jg_bucket_get(*bucket, JG_BUCKET_MEAN), false});
        from_us = to_us;
        bucket++;
    }
}

/* A rank that sees all the GPUs of its node is judged by those that it uses. */
static bool is_unused_gpu(const struct jg_timeline *timeline, const char *device)
{
    bool uses_any = false, uses_this = false;
    JG_EACH_ITEM (gpu, &timeline->gpus, const struct jg_gpu_record) {
        uses_any |= gpu->is_used == 1;
        uses_this |= gpu->is_used == 1 && strcmp(gpu->device, device) == 0;
    }
    return uses_any && !uses_this;
}

void jg_page_put_heat(struct jg_json *json, const struct jg_timeline *timeline,
                      double offset_seconds, double span_seconds, size_t columns)
{
    int64_t span_us = (int64_t)jg_smaller(span_seconds * JG_SECOND, JG_LATEST_TIME_US);
    jg_json_open(json, "heat", '{');
    for (const struct layer *layer = layers; layer < layers + JG_COUNT(layers); layer++) {
        struct row row = {.offset_seconds = offset_seconds,
                          .grid = {.width_us = span_us / (int64_t)columns + 1,
                                   .count = (int)columns,
                                   .kept = JG_WHOLE_BUCKET}};
        bool is_recorded = false;
        JG_EACH_ITEM (curve, &timeline->curves, const struct jg_curve) {
            if (curve->spec->scope != layer->scope || curve->spec->metric != layer->metric ||
                (layer->scope == JG_GPU && is_unused_gpu(timeline, curve->series.device)))
                continue;
            add_curve(&row, timeline, curve);
            is_recorded = true;
        }
        double values[JG_MOST_HEAT_COLUMNS];
        for (size_t i = 0; i < columns; i++)
            values[i] = jg_bucket_get(jg_time_grid_bucket(&row.grid, row.columns, (int64_t)i),
                                      layer->statistic);
        if (is_recorded)
            jg_page_put_numbers(json, layer->key, values, columns, layer->digits);
    }
    jg_json_close(json, '}');
}
