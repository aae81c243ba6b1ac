#include "base/clock.h"
#include "views/page/charts.h"
#include "views/page/numbers.h"

static const struct layer {
    const char *key;
    enum jg_scope scope;
    enum jg_metric metric;
    int digits;
    double (*take)(const struct jg_cell *cell);
} layers[] = {
    {"memory", JG_TREE, JG_MEMORY, 3, jg_cell_high},
    {"cpu", JG_TREE, JG_CPU_CORES, 3, jg_cell_mean},
    {"gpu", JG_GPU, JG_GPU_JOB_UTIL, 2, jg_cell_mean},
    {"gpu_memory", JG_GPU, JG_GPU_JOB_MEMORY, 3, jg_cell_high},
};

struct row {
    double offset_seconds, column_seconds;
    size_t count;
    struct jg_cell cells[JG_MOST_HEAT_COLUMNS];
};

static size_t column_at(const struct row *row, double seconds)
{
    double column = (row->offset_seconds + seconds) / row->column_seconds;
    return (size_t)jg_smaller(jg_larger(column, 0), (double)row->count - 1);
}

/* A window's samples stand for the time since the sample before them, which may span columns. */
static void spread(struct row *row, const struct jg_cell *cell, double from, double to)
{
    double mean = jg_cell_mean(cell);
    for (size_t i = column_at(row, from); i <= column_at(row, to); i++) {
        double start = (double)i * row->column_seconds - row->offset_seconds;
        double overlap = jg_smaller(to, start + row->column_seconds) - jg_larger(from, start);
        struct jg_cell *sum = &row->cells[i];
        overlap = jg_larger(overlap, 1e-9);
        sum->high = jg_larger(sum->high, cell->high);
        sum->area += mean * overlap;
        sum->seconds += overlap;
    }
}

static void add_curve(struct row *row, const struct jg_timeline *timeline,
                      const struct jg_curve *curve)
{
    const struct jg_cell *cell = curve->cells;
    double from = 0;
    JG_EACH_ITEM (window, &timeline->windows, const struct jg_window) {
        if (cell->seconds > 0)
            spread(row, cell, from, jg_seconds(window->last_us));
        from = jg_larger(from, jg_seconds(window->last_us));
        cell++;
    }
}

/* A rank that sees all the GPUs of its node is judged by those that it uses. */
static bool is_bystander(const struct jg_timeline *timeline, const char *device)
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
    jg_json_open(json, "heat", '{');
    for (const struct layer *layer = layers; layer < layers + JG_COUNT(layers); layer++) {
        struct row row = {.offset_seconds = offset_seconds,
                          .column_seconds = span_seconds / (double)columns,
                          .count = columns};
        bool is_recorded = false;
        JG_EACH_ITEM (curve, &timeline->curves, const struct jg_curve) {
            if (curve->drawn->scope != layer->scope || curve->drawn->metric != layer->metric ||
                (layer->scope == JG_GPU && is_bystander(timeline, curve->series.device)))
                continue;
            add_curve(&row, timeline, curve);
            is_recorded = true;
        }
        double values[JG_MOST_HEAT_COLUMNS];
        for (size_t i = 0; i < columns; i++)
            values[i] = layer->take(&row.cells[i]);
        if (is_recorded)
            jg_page_put_numbers(json, layer->key, values, columns, layer->digits);
    }
    jg_json_close(json, '}');
}
