#include "top/snapshot/charts.h"

#include <float.h>
#include <stdio.h>

#include "analysis/digest/digest.h"
#include "base/clock.h"
#include "base/text.h"
#include "top/follow/source.h"
#include "views/model/gpu_meters.h"
#include "views/model/meters.h"
#include "views/model/network_meters.h"

#define RATE_SPAN_US (2.0 * JG_SECOND)

enum {
    MOST_GAUGES = 24
};

struct input {
    struct jg_snapshot *snapshot;
    const struct jg_job *job;
    const struct jg_source *const *sources;
    size_t count;          /* of the ranks that are added up */
    double origin_seconds; /* since 1970 */
};

static struct jg_chart chart_of(const char *title, struct jg_label (*format)(double value),
                                enum jg_hue hue)
{
    struct jg_chart chart = {.format = format,
                             .hue = hue,
                             .limit = NAN,
                             .keeps_peaks = format == jg_format_size,
                             .is_of_bytes = format == jg_format_size || format == jg_format_rate};
    jg_text_copy(chart.title, sizeof chart.title, title);
    for (int i = 0; i < JG_CHART_POINTS; i++)
        chart.points[i] = NAN;
    return chart;
}

static void add_points(struct jg_chart *chart, const float points[JG_CHART_POINTS])
{
    for (int i = 0; i < JG_CHART_POINTS; i++)
        chart->points[i] = (float)jg_sum_at_most(chart->points[i], points[i], FLT_MAX);
}

/* When a recording began, on the snapshot's clock. */
static double offset_of(const struct input *input, const struct jg_source *source)
{
    return jg_larger(jg_seconds(source->digest->start.unix_us) - input->origin_seconds, 0);
}

static void set_clock(struct input *input, int zoom)
{
    struct jg_snapshot *snapshot = input->snapshot;
    input->origin_seconds = NAN;
    JG_EACH_ITEM (step, &input->job->steps, const struct jg_step)
        input->origin_seconds = jg_smaller(input->origin_seconds, step->started_at);
    for (size_t i = 0; i < input->count; i++)
        snapshot->seconds =
            jg_larger(snapshot->seconds, offset_of(input, input->sources[i]) +
                                             jg_seconds(input->sources[i]->digest->last_sample_us));
    snapshot->from_seconds = jg_larger(snapshot->seconds - jg_zooms[zoom].seconds, 0);
}

/* A history over the span of the charts. While its rank runs, the latest value stands. */
static void resample(const struct input *input, const struct jg_source *source,
                     const struct jg_history *history, float points[JG_CHART_POINTS])
{
    double offset = offset_of(input, source);
    double to_us = jg_larger(input->snapshot->seconds - offset, 1e-6) * JG_SECOND;
    jg_history_outline(history, (input->snapshot->from_seconds - offset) * JG_SECOND, to_us, points,
                       JG_CHART_POINTS);
    /* Ranks write at different moments, which would make their sum sag at its end. */
    if (!source->is_running || !history || history->last_us != source->digest->last_sample_us)
        return;
    int known = JG_CHART_POINTS;
    while (known > 0 && isnan(points[known - 1]))
        known--;
    for (int i = known; known > 0 && i < JG_CHART_POINTS; i++)
        points[i] = points[known - 1];
}

/* Without the rank's share of the objects that others on its host count too. */
static void count_common_once(const struct input *input, size_t index,
                              float points[JG_CHART_POINTS])
{
    const struct jg_rank *rank = &JG_ITEMS(&input->job->ranks, struct jg_rank)[index];
    const struct jg_source *source = input->sources[index];
    if (rank->duplicate_bytes == 0)
        return;
    float shared[JG_CHART_POINTS];
    resample(input, source, jg_source_history_on(source, JG_MEMORY_SHARED, jg_scope_names[JG_TREE]),
             shared);
    for (int i = 0; i < JG_CHART_POINTS; i++)
        points[i] = (float)jg_rank_own_bytes(rank, points[i], jg_larger(shared[i], 0));
}

/* Returns its highest point, or NAN. */
static double add_up(const struct input *input, struct jg_chart *chart, enum jg_metric metric)
{
    for (size_t i = 0; i < input->count; i++) {
        float points[JG_CHART_POINTS];
        const struct jg_source *source = input->sources[i];
        resample(input, source, jg_source_history_on(source, metric, jg_scope_names[JG_TREE]),
                 points);
        if (metric == JG_MEMORY)
            count_common_once(input, i, points);
        add_points(chart, points);
    }
    double highest = NAN;
    for (int i = 0; i < JG_CHART_POINTS; i++)
        highest = jg_larger(highest, chart->points[i]);
    return highest;
}

static void add_main_charts(const struct input *input)
{
    struct jg_chart chart = chart_of(input->job->host_count > 1 ? "Memory, all hosts" : "Memory",
                                     jg_format_size, JG_HUE_MEMORY);
    chart.limit = input->job->limits.memory_bytes;
    if (!isnan(add_up(input, &chart, JG_MEMORY)))
        jg_buffer_add(&input->snapshot->charts, &chart, sizeof chart);

    chart = chart_of("CPU cores", jg_format_cores, JG_HUE_CPU);
    chart.limit = input->job->limits.cores;
    chart.least_top = 1;
    if (!isnan(add_up(input, &chart, JG_CPU_CORES)))
        jg_buffer_add(&input->snapshot->charts, &chart, sizeof chart);
}

/* Ranks' own parts of a GPU add up, and the device's figures do not. */
static void add_gpu_series(const struct input *input, struct jg_chart *chart,
                           const struct jg_source *source, const char *device,
                           enum jg_metric metric, bool adds_up)
{
    float points[JG_CHART_POINTS];
    bool is_share = !chart->is_of_bytes;
    resample(input, source, jg_source_history_on(source, metric, device), points);
    for (int i = 0; i < JG_CHART_POINTS; i++) {
        double value = is_share ? 100.0 * points[i] : points[i];
        chart->points[i] =
            (float)(adds_up ? jg_sum_at_most(chart->points[i], value, is_share ? 100 : FLT_MAX)
                            : jg_larger(chart->points[i], value));
    }
}

/* To the pair of charts of each GPU that this rank saw. */
static void add_gpus_of(const struct input *input, size_t index)
{
    const struct jg_source *source = input->sources[index];
    JG_EACH_ITEM (link, &JG_ITEMS(&input->job->ranks, struct jg_rank)[index].gpus,
                  const struct jg_gpu_link) {
        const struct jg_gpu_use *gpu = &JG_ITEMS(&input->job->gpus, struct jg_gpu_use)[link->index];
        struct jg_chart *pair =
            JG_ITEMS(&input->snapshot->gpu_charts, struct jg_chart) + 2 * link->index;
        bool has_own_util = jg_source_history_on(source, JG_GPU_JOB_UTIL, link->device);
        add_gpu_series(input, &pair[0], source, link->device,
                       has_own_util ? JG_GPU_JOB_UTIL : JG_GPU_UTIL,
                       has_own_util && !jg_gpu_util_is_device_wide(gpu));
        add_gpu_series(input, &pair[1], source, link->device,
                       gpu->memory_is_device_wide ? JG_MEMORY : JG_GPU_JOB_MEMORY,
                       !gpu->memory_is_device_wide);
    }
}

static void add_gpu_charts(const struct input *input)
{
    struct jg_buffer *each = &input->snapshot->gpu_charts;
    size_t count = JG_ITEM_COUNT(&input->job->gpus, struct jg_gpu_use);
    struct jg_chart all[] = {chart_of("GPU busy", jg_format_percent, JG_HUE_GPU),
                             chart_of("GPU memory", jg_format_size, JG_HUE_MEMORY)};
    all[0].least_top = 100;
    JG_EACH_ITEM (gpu, &input->job->gpus, const struct jg_gpu_use) {
        struct jg_chart pair[] = {all[0], all[1]};
        snprintf(pair[0].title, sizeof pair[0].title, "GPU %zu busy",
                 jg_gpu_number(input->job, gpu));
        snprintf(pair[1].title, sizeof pair[1].title, "GPU %zu memory",
                 jg_gpu_number(input->job, gpu));
        pair[1].limit = gpu->total_bytes;
        jg_buffer_add(each, pair, sizeof pair);
    }
    if (count == 0 || each->failed)
        return;
    for (size_t i = 0; i < input->count; i++)
        add_gpus_of(input, i);
    all[1].limit = 0;
    for (size_t i = 0; i < count; i++) {
        const struct jg_chart *pair = JG_ITEMS(each, struct jg_chart) + 2 * i;
        add_points(&all[0], pair[0].points);
        add_points(&all[1], pair[1].points);
        all[1].limit += pair[1].limit;
    }
    for (int i = 0; i < JG_CHART_POINTS; i++)
        all[0].points[i] /= (float)count;
    if (count > 1) {
        snprintf(all[0].title, sizeof all[0].title, "GPUs busy, mean of %zu", count);
        snprintf(all[1].title, sizeof all[1].title, "GPU memory, all %zu", count);
    }
    jg_buffer_add(&input->snapshot->charts, all, sizeof all);
}

/* Such a gauge as a loss cannot be added up, so they are those of the first rank. */
static void add_gauges(const struct input *input)
{
    const struct jg_source *source = input->sources[0];
    const struct jg_reader *reader = &source->digest->reader;
    for (int i = 0, count = 0; i < reader->series_count && count < MOST_GAUGES; i++) {
        const struct jg_history *history = jg_source_history(source, (size_t)i);
        if (reader->series[i].scope != JG_OWN_GAUGE || !history)
            continue;
        struct jg_chart chart = chart_of("", jg_format_number, JG_HUE_OTHER);
        snprintf(chart.title, sizeof chart.title, "%s%s", reader->series[i].name,
                 input->count > 1 ? ", first rank" : "");
        chart.is_minor = true;
        resample(input, source, history, chart.points);
        jg_buffer_add(&input->snapshot->charts, &chart, sizeof chart);
        count++;
    }
}

/* The ranks of a host all saw the same traffic. */
static void add_host_traffic(const struct input *input, struct jg_chart *chart,
                             const struct jg_host *host, enum jg_metric metric)
{
    float most[JG_CHART_POINTS], points[JG_CHART_POINTS];
    for (size_t i = 0; i < host->ranks.count; i++) {
        const struct jg_source *source =
            input->sources[host->ranks.ranks[i] - JG_ITEMS(&input->job->ranks, struct jg_rank)];
        const struct jg_history *history =
            jg_source_history_on(source, metric, jg_scope_names[JG_POD]);
        resample(input, source,
                 history ? history : jg_source_history_on(source, metric, jg_scope_names[JG_HOST]),
                 points);
        for (int point = 0; point < JG_CHART_POINTS; point++)
            most[point] = (float)jg_larger(i > 0 ? most[point] : NAN, points[point]);
    }
    if (host->ranks.count > 0)
        add_points(chart, most);
}

static void add_network_charts(const struct input *input)
{
    const struct jg_network_use *use = &input->job->totals.network;
    bool is_of_node = use->is_of_node > 0;
    const struct {
        const char *title;
        enum jg_metric metric;
        double bytes;
    } flows[] = {
        {is_of_node ? "Node received" : "Pod received", JG_NETWORK_RECEIVED, use->received_bytes},
        {is_of_node ? "Node sent" : "Pod sent", JG_NETWORK_SENT, use->sent_bytes},
        {"Node's InfiniBand in", JG_INFINIBAND_RECEIVED, use->infiniband_received_bytes},
        {"Node's InfiniBand out", JG_INFINIBAND_SENT, use->infiniband_sent_bytes},
    };
    for (size_t i = 0; i < JG_COUNT(flows); i++) {
        if (!jg_is_notable_traffic(input->job, flows[i].bytes))
            continue;
        struct jg_chart chart = chart_of(flows[i].title, jg_format_rate, JG_HUE_OTHER);
        chart.is_minor = true;
        JG_EACH_ITEM (host, &input->job->hosts, const struct jg_host)
            add_host_traffic(input, &chart, host, flows[i].metric);
        jg_buffer_add(&input->snapshot->charts, &chart, sizeof chart);
    }
}

static void add_minor_charts(const struct input *input)
{
    const struct jg_use *use = &input->job->totals.tree;
    const struct {
        const char *title;
        enum jg_metric metric;
        bool is_notable;
    } flows[] = {
        {"Disk read", JG_DISK_READ, use->disk_read_bytes >= JG_MIB},
        {"Disk written", JG_DISK_WRITTEN, use->disk_written_bytes >= JG_MIB},
        {"All reads", JG_IO_READ, jg_io_exceeds_disk(use->io_read_bytes, use->disk_read_bytes)},
        {"All writes", JG_IO_WRITTEN,
         jg_io_exceeds_disk(use->io_written_bytes, use->disk_written_bytes)},
    };
    for (size_t i = 0; i < JG_COUNT(flows); i++) {
        struct jg_chart chart = chart_of(flows[i].title, jg_format_rate, JG_HUE_OTHER);
        chart.is_minor = true;
        if (flows[i].is_notable && !isnan(add_up(input, &chart, flows[i].metric)))
            jg_buffer_add(&input->snapshot->charts, &chart, sizeof chart);
    }
    add_network_charts(input);
    add_gauges(input);
}

void jg_snapshot_add_charts(struct jg_snapshot *snapshot, const struct jg_job *job,
                            const struct jg_source *const *sources, int zoom)
{
    struct input input = {
        .snapshot = snapshot, .job = job, .sources = sources, .count = job->rank_count};
    set_clock(&input, zoom);
    add_main_charts(&input);
    add_gpu_charts(&input);
    add_minor_charts(&input);
}

double jg_recent_rate(const struct jg_job *job, const struct jg_source *const *sources,
                      enum jg_metric metric)
{
    double sum = NAN;
    for (size_t i = 0; i < job->rank_count; i++) {
        double last_us = jg_real(sources[i]->digest->last_sample_us);
        float rate = NAN;
        if (sources[i]->is_running)
            jg_history_outline(jg_source_history_on(sources[i], metric, jg_scope_names[JG_TREE]),
                               last_us - RATE_SPAN_US, last_us, &rate, 1);
        sum = jg_sum(sum, rate);
    }
    return sum;
}
