/* The histories of the job, with those of its ranks added up. */
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "top/snapshot/parts.h"

enum {
    MOST_GAUGES = 24
};

struct jg_label jg_format_percent(double percent)
{
    struct jg_label label = {"unknown"};
    if (!isnan(percent))
        snprintf(label.text, sizeof label.text, "%.0f%%", percent);
    return label;
}

struct jg_label jg_format_cores(double cores)
{
    struct jg_label label;
    snprintf(label.text, sizeof label.text, "%.*f", cores < 9.995 ? 2 : cores < 999 ? 1 : 0, cores);
    return label;
}

struct jg_label jg_format_rate(double bytes_per_second)
{
    struct jg_label label;
    snprintf(label.text, sizeof label.text, "%.30s%s", jg_format_size(bytes_per_second).text,
             isnan(bytes_per_second) ? "" : "/s");
    return label;
}

static struct jg_label format_gauge(double value)
{
    struct jg_label label;
    snprintf(label.text, sizeof label.text, "%.4g", value);
    return label;
}

struct jg_chart jg_chart_of(const char *title, struct jg_label (*format)(double value),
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

void jg_chart_add(struct jg_chart *chart, const float points[JG_CHART_POINTS])
{
    for (int i = 0; i < JG_CHART_POINTS; i++)
        chart->points[i] = (float)jg_sum_at_most(chart->points[i], points[i], 1e38);
}

void jg_stage_outline(const struct jg_stage *stage, const struct jg_source *member,
                      const struct jg_history *history, float points[JG_CHART_POINTS])
{
    double offset = jg_stage_offset(stage, member);
    double to_us = jg_larger(stage->snapshot->seconds - offset, 1e-6) * JG_SECOND;
    jg_history_outline(history, (stage->snapshot->from_seconds - offset) * JG_SECOND, to_us, points,
                       JG_CHART_POINTS);
    /* Ranks write at different moments, which would make their sum sag at its end. */
    if (!member->is_running || !history || history->last_us != member->digest->last_sample_us)
        return;
    int known = JG_CHART_POINTS;
    while (known > 0 && isnan(points[known - 1]))
        known--;
    for (int i = known; known > 0 && i < JG_CHART_POINTS; i++)
        points[i] = points[known - 1];
}

/* Without the rank's share of the objects that others on its host count too. */
static void count_common_once(const struct jg_stage *stage, size_t index,
                              float points[JG_CHART_POINTS])
{
    const struct jg_rank *rank = &JG_ITEMS(&stage->job->ranks, struct jg_rank)[index];
    const struct jg_source *member = stage->members[index];
    if (rank->twice_bytes == 0)
        return;
    float shared[JG_CHART_POINTS];
    jg_stage_outline(stage, member,
                     jg_source_history_on(member, JG_MEMORY_SHARED, jg_scope_names[JG_TREE]),
                     shared);
    for (int i = 0; i < JG_CHART_POINTS; i++)
        points[i] = (float)jg_rank_own_bytes(rank, points[i], jg_larger(shared[i], 0));
}

/* Returns its highest point, or NAN. */
static double add_up(const struct jg_stage *stage, struct jg_chart *chart, enum jg_metric metric)
{
    for (size_t i = 0; i < stage->count; i++) {
        float points[JG_CHART_POINTS];
        const struct jg_source *member = stage->members[i];
        jg_stage_outline(stage, member,
                         jg_source_history_on(member, metric, jg_scope_names[JG_TREE]), points);
        if (metric == JG_MEMORY)
            count_common_once(stage, i, points);
        jg_chart_add(chart, points);
    }
    double highest = NAN;
    for (int i = 0; i < JG_CHART_POINTS; i++)
        highest = jg_larger(highest, chart->points[i]);
    return highest;
}

void jg_stage_main_charts(const struct jg_stage *stage)
{
    const struct jg_allocation *allocation = &stage->job->summary.digest->allocation;
    double hosts = (double)stage->job->host_count;
    struct jg_chart chart =
        jg_chart_of(hosts > 1 ? "Memory, all nodes" : "Memory", jg_format_size, JG_HUE_MEMORY);
    chart.limit = jg_real(allocation->memory_bytes) * hosts;
    if (!isnan(add_up(stage, &chart, JG_MEMORY)))
        jg_buffer_add(&stage->snapshot->charts, &chart, sizeof chart);

    chart = jg_chart_of("CPU cores", jg_format_cores, JG_HUE_CPU);
    chart.limit = stage->job->cpus;
    chart.least_top = 1;
    if (!isnan(add_up(stage, &chart, JG_CPU_CORES)))
        jg_buffer_add(&stage->snapshot->charts, &chart, sizeof chart);
}

/* Such a gauge as a loss cannot be added up, so they are those of the first rank. */
static void add_gauges(const struct jg_stage *stage)
{
    const struct jg_source *member = stage->members[0];
    const struct jg_reader *reader = &member->digest->reader;
    for (int i = 0, count = 0; i < reader->series_count && count < MOST_GAUGES; i++) {
        const struct jg_history *history = jg_source_history(member, (size_t)i);
        if (reader->series[i].scope != JG_OWN_GAUGE || !history)
            continue;
        struct jg_chart chart = jg_chart_of("", format_gauge, JG_HUE_OTHER);
        snprintf(chart.title, sizeof chart.title, "%s%s", reader->series[i].name,
                 stage->count > 1 ? ", first rank" : "");
        chart.is_minor = true;
        jg_stage_outline(stage, member, history, chart.points);
        jg_buffer_add(&stage->snapshot->charts, &chart, sizeof chart);
        count++;
    }
}

void jg_stage_minor_charts(const struct jg_stage *stage)
{
    const struct jg_use *use = &stage->job->summary.tree;
    const struct {
        const char *title;
        enum jg_metric metric;
        bool is_notable;
    } flows[] = {
        {"Disk read", JG_DISK_READ, use->disk_read_bytes >= JG_MIB},
        {"Disk written", JG_DISK_WRITTEN, use->disk_written_bytes >= JG_MIB},
        /* The kernel does not count all network filesystems as storage. */
        {"All reads", JG_IO_READ, use->io_read_bytes > 2 * use->disk_read_bytes + 64 * JG_MIB},
        {"All writes", JG_IO_WRITTEN,
         use->io_written_bytes > 2 * use->disk_written_bytes + 64 * JG_MIB},
    };
    for (size_t i = 0; i < JG_COUNT(flows); i++) {
        struct jg_chart chart = jg_chart_of(flows[i].title, jg_format_rate, JG_HUE_OTHER);
        chart.is_minor = true;
        if (flows[i].is_notable && !isnan(add_up(stage, &chart, flows[i].metric)))
            jg_buffer_add(&stage->snapshot->charts, &chart, sizeof chart);
    }
    add_gauges(stage);
}
