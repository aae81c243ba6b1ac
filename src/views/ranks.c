#include "views/ranks.h"

#include "base/units.h"
#include "views/table.h"

#define JOULES_PER_KILOWATT_HOUR 3.6e6

static const struct {
    const char *key, *title;
    struct jg_label (*format)(double value);
} figures[JG_SPREADS] = {
    [JG_SPREAD_WALL] = {"wall_seconds", "Time", jg_format_duration},
    [JG_SPREAD_CPU] = {"cpu_seconds", "CPU time", jg_format_duration},
    [JG_SPREAD_MEMORY] = {"peak_memory_bytes", "Peak", jg_format_size},
};

static void add_spread(struct jg_table *table, const struct jg_job *job)
{
    table->alignments = "lrrrl";
    jg_table_add_heading(table, "Of each|Least|Median|Most|Where");
    for (int i = 0; i < JG_SPREADS; i++) {
        const struct jg_spread *spread = &job->spreads[i];
        jg_table_add(table, "%s", figures[i].title);
        jg_table_add(table, "%s", figures[i].format(spread->low).text);
        jg_table_add(table, "%s", figures[i].format(spread->median).text);
        jg_table_add(table, "%s", figures[i].format(spread->high).text);
        jg_table_add(table, "%s", spread->highest ? jg_rank_label(spread->highest).text : "");
    }
}

static void add_each(struct jg_table *table, const struct jg_job *job)
{
    table->alignments = "llrrrl";
    jg_table_add_heading(table, "Recording|Outcome|Time|CPU time|Peak|Phase");
    JG_EACH_ITEM (rank, &job->ranks, const struct jg_rank) {
        jg_table_add(table, "%s%s", rank->is_nested ? "  " : "", jg_rank_label(rank).text);
        jg_table_add(table, "%s", jg_outcome_names[rank->outcome.kind]);
        jg_table_add(table, "%s", jg_format_duration(rank->wall_seconds).text);
        jg_table_add(table, "%s", jg_format_duration(rank->tree.cpu_seconds).text);
        jg_table_add(table, "%s", jg_format_size(rank->tree.peak_bytes).text);
        jg_table_add(table, "%s", rank->phase);
    }
}

void jg_view_ranks_text(struct jg_buffer *out, const struct jg_style *style,
                        const struct jg_job *job, bool every_rank)
{
    if ((every_rank ? JG_ITEM_COUNT(&job->ranks, struct jg_rank) : job->outer_count) < 2)
        return;
    struct jg_table table = {0};
    (every_rank ? add_each : add_spread)(&table, job);
    jg_buffer_add_byte(out, '\n');
    jg_table_print(&table, out, style, "  ");
}

void jg_view_many_gpus_text(struct jg_buffer *out, const struct jg_buffer *gpus)
{
    double busy = jg_gpus_mean_util_percent(gpus), least = NAN, most = NAN, peak = NAN,
           joules = NAN;
    size_t unused = 0;
    JG_EACH_ITEM (gpu, gpus, const struct jg_gpu_use) {
        unused += jg_gpu_was_unused(gpu);
        least = jg_smaller(least, gpu->util_percent);
        most = jg_larger(most, gpu->util_percent);
        peak = jg_larger(peak, gpu->peak_bytes);
        joules = jg_sum_at_most(joules, gpu->energy_joules, INFINITY);
    }
    jg_buffer_printf(out, "%zu", JG_ITEM_COUNT(gpus, struct jg_gpu_use));
    if (unused > 0)
        jg_buffer_printf(out, " (%zu not used)", unused);
    if (!isnan(busy))
        jg_buffer_printf(out, ", busy %.0f%% (%.0f%% to %.0f%%)", busy, least, most);
    jg_buffer_printf(out, ", highest peak %s", jg_format_size(peak).text);
    if (joules >= JOULES_PER_KILOWATT_HOUR / 200)
        jg_buffer_printf(out, ", %.2f kWh", joules / JOULES_PER_KILOWATT_HOUR);
}

void jg_view_spread_json(struct jg_json *json, const struct jg_job *job)
{
    jg_json_integer(json, "hosts", (int64_t)job->host_count);
    jg_json_open(json, "spread", '{');
    for (int i = 0; i < JG_SPREADS; i++) {
        const struct jg_spread *spread = &job->spreads[i];
        jg_json_open(json, figures[i].key, '{');
        jg_json_number(json, "min", spread->low);
        jg_json_number(json, "median", spread->median);
        jg_json_number(json, "max", spread->high);
        jg_json_integer(json, "max_rank", spread->highest ? spread->highest->rank : JG_UNKNOWN);
        jg_json_close(json, '}');
    }
    jg_json_close(json, '}');
    jg_json_open(json, "stragglers", '[');
    JG_EACH_ITEM (straggler, &job->stragglers, const struct jg_straggler) {
        jg_json_open(json, NULL, '{');
        jg_json_integer(json, "rank", straggler->rank->rank);
        jg_json_name(json, "host", straggler->rank->host);
        jg_json_string(json, "message", straggler->message);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
    jg_json_open(json, "missing_ranks", '[');
    JG_EACH_ITEM (rank, &job->missing, const int64_t)
        jg_json_integer(json, NULL, *rank);
    jg_json_close(json, ']');
}
