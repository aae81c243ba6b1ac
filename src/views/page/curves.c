#include "views/page/curves.h"

#include <stdlib.h>

#include "base/clock.h"

#define NO_PEAK JG_METRIC_COUNT
#define LEAST_SECONDS 1e-6
/* InfiniBand is read once a second. */
#define SLOW_READING_US (1500 * JG_MILLISECOND)

static const struct jg_curve_spec own_gauge = {JG_OWN_GAUGE, JG_METRIC_COUNT, 6, true, NO_PEAK};
static const struct jg_curve_spec table[] = {
    {JG_TREE, JG_MEMORY, 6, true, JG_MEMORY_PEAK},
    {JG_TREE, JG_SWAP, 4, true, NO_PEAK},
    {JG_TREE, JG_CPU_CORES, 3, true, NO_PEAK},
    {JG_TREE, JG_PROCESSES, 4, false, NO_PEAK},
    {JG_TREE, JG_THREADS, 4, false, NO_PEAK},
    {JG_TREE, JG_DISK_READ, 3, true, NO_PEAK},
    {JG_TREE, JG_DISK_WRITTEN, 3, true, NO_PEAK},
    {JG_TREE, JG_IO_READ, 3, true, NO_PEAK},
    {JG_TREE, JG_IO_WRITTEN, 3, true, NO_PEAK},
    {JG_HOST, JG_NETWORK_RECEIVED, 3, false, NO_PEAK},
    {JG_HOST, JG_NETWORK_SENT, 3, false, NO_PEAK},
    {JG_HOST, JG_NETWORK_LOOPBACK, 3, false, NO_PEAK},
    {JG_POD, JG_NETWORK_RECEIVED, 3, false, NO_PEAK},
    {JG_POD, JG_NETWORK_SENT, 3, false, NO_PEAK},
    {JG_POD, JG_NETWORK_LOOPBACK, 3, false, NO_PEAK},
    {JG_HOST, JG_INFINIBAND_RECEIVED, 3, false, NO_PEAK},
    {JG_HOST, JG_INFINIBAND_SENT, 3, false, NO_PEAK},
    {JG_FILESYSTEM, JG_SPACE_FREE, 4, false, NO_PEAK},
    {JG_ALLOCATION, JG_MEMORY, 4, true, NO_PEAK},
    {JG_ALLOCATION, JG_MEMORY_LIMIT, 6, false, NO_PEAK},
    {JG_GPU, JG_GPU_JOB_UTIL, 2, true, NO_PEAK},
    {JG_GPU, JG_GPU_UTIL, 2, true, NO_PEAK},
    {JG_GPU, JG_GPU_SM_OCCUPANCY, 2, true, NO_PEAK},
    {JG_GPU, JG_GPU_TENSOR_ACTIVE, 2, false, NO_PEAK},
    {JG_GPU, JG_GPU_THROTTLED, 2, false, NO_PEAK},
    {JG_GPU, JG_GPU_JOB_MEMORY, 4, true, NO_PEAK},
    {JG_GPU, JG_MEMORY, 4, true, NO_PEAK},
    {JG_GPU, JG_MEMORY_TOTAL, 6, false, NO_PEAK},
    {JG_GPU, JG_ALLOCATOR_ALLOCATED, 4, true, JG_ALLOCATOR_PEAK},
    {JG_GPU, JG_ALLOCATOR_RESERVED, 4, false, NO_PEAK},
    {JG_GPU, JG_GPU_POWER, 3, true, NO_PEAK},
    {JG_GPU, JG_GPU_POWER_LIMIT, 4, false, NO_PEAK},
    {JG_GPU, JG_GPU_TEMPERATURE, 3, false, NO_PEAK},
    {JG_GPU, JG_GPU_SM_CLOCK, 4, false, NO_PEAK},
};

const struct jg_curve_spec *jg_curve_spec_find(const struct jg_series *series)
{
    if (series->scope == JG_OWN_GAUGE)
        return &own_gauge;
    /* A framework may name a device that no driver has told us of. */
    enum jg_scope scope = series->scope == JG_SCOPE_COUNT ? JG_GPU : series->scope;
    for (size_t i = 0; i < JG_COUNT(table); i++) {
        if (table[i].scope == scope && table[i].metric == series->metric)
            return &table[i];
    }
    return NULL;
}

bool jg_curve_init(struct jg_curve *curve, const struct jg_series *series, int index,
                   size_t windows)
{
    *curve = (struct jg_curve){.spec = jg_curve_spec_find(series),
                               .series = *series,
                               .index = index,
                               .peak_index = -1,
                               .factor = series->multiplier ? jg_series_scale(series, 1) : 0,
                               .peaks = {0, NAN},
                               .buckets = calloc(windows, sizeof(struct jg_bucket))};
    for (size_t i = 0; i < windows && curve->buckets; i++)
        curve->buckets[i] = JG_EMPTY_BUCKET;
    return curve->buckets != NULL;
}

static double value_of(const struct jg_series *series, const struct jg_sample *sample, int index)
{
    return index < sample->count ? jg_series_scale(series, sample->readings[index].value) : NAN;
}

static void add_rate(struct jg_curve *curve, const struct jg_tick *tick)
{
    double total = value_of(&curve->series, tick->sample, curve->index);
    double rate = jg_counter_rate(&curve->counters[tick->stream], total, tick->time_us);
    if (rate >= 0)
        jg_bucket_merge(&curve->buckets[tick->window],
                        (struct jg_bucket){rate, rate, rate * tick->seconds, tick->seconds});
}

/* For a counter that is read less often than samples are taken: a rise covers all windows since the
 * previous reading. */
static void add_slow_rate(struct jg_curve *curve, const struct jg_tick *tick)
{
    struct jg_counter *counter = &curve->counters[tick->stream];
    double total = value_of(&curve->series, tick->sample, curve->index);
    if (tick->stream != JG_SAMPLE_STREAM || (counter->is_known && total == counter->total &&
                                             tick->time_us - counter->time_us < SLOW_READING_US))
        return;
    double rate = jg_counter_rate(counter, total, tick->time_us);
    size_t first = curve->rate_window + (curve->rate_window < tick->window);
    for (size_t i = first; rate >= 0 && i <= tick->window; i++)
        jg_bucket_merge(&curve->buckets[i],
                        (struct jg_bucket){rate, rate, rate * tick->seconds, tick->seconds});
    curve->rate_window = tick->window;
}

static void add_peak(struct jg_curve *curve, const struct jg_tick *tick, double level)
{
    double peak = value_of(&tick->series[curve->peak_index], tick->sample, curve->peak_index);
    enum jg_peak_rise rise = jg_peak_rise(&curve->peaks[tick->stream], peak, level);
    if (rise == JG_PEAK_SINCE_LAST_SAMPLE)
        curve->peak_window = tick->window;
    if (rise != JG_PEAK_UNCHANGED)
        jg_bucket_merge(&curve->buckets[curve->peak_window], (struct jg_bucket){NAN, peak, 0, 0});
}

static inline double scaled(const struct jg_curve *curve, int64_t stored)
{
    return curve->factor != 0 ? (double)stored * curve->factor
                              : jg_series_scale(&curve->series, stored);
}

void jg_curves_add(struct jg_buffer *curves, const struct jg_tick *tick)
{
    double seconds = jg_larger(tick->seconds, LEAST_SECONDS);
    JG_EACH_ITEM (curve, curves, struct jg_curve) {
        const struct jg_reading *reading = &tick->sample->readings[curve->index];
        enum jg_metric metric = curve->series.metric;
        if (metric == JG_INFINIBAND_RECEIVED || metric == JG_INFINIBAND_SENT) {
            add_slow_rate(curve, tick);
        } else if (curve->series.kind == JG_COUNTER) {
            add_rate(curve, tick);
        } else if (curve->index < tick->sample->count && jg_known(reading->value)) {
            double value = scaled(curve, reading->value);
            jg_bucket_merge(&curve->buckets[tick->window],
                            (struct jg_bucket){scaled(curve, reading->low),
                                               scaled(curve, reading->high), value * seconds,
                                               seconds});
            if (curve->peak_index >= 0)
                add_peak(curve, tick, value);
        }
    }
}
