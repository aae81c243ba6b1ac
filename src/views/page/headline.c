#include "views/page/headline.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/units.h"
#include "views/margins.h"
#include "views/text.h"
#include "views/verdict.h"

enum {
    COMMAND_CHARACTERS = 96,
    WHOLE_COMMAND_CHARACTERS = 4000
};

struct figure {
    const char *label;
    struct jg_label value;
    char beside[64];
    double share;       /* of what the job was given, or NAN */
    bool must_not_fill; /* since the job dies then */
    struct jg_buffer detail;
};

static void put_figure(struct jg_json *json, struct figure *figure)
{
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "label", figure->label);
    jg_json_string(json, "value", figure->value.text);
    jg_json_string(json, "beside", figure->beside);
    jg_json_number(json, "share", figure->share);
    jg_json_bool(json, "must_not_fill", figure->must_not_fill);
    jg_json_string(json, "detail", jg_buffer_text(&figure->detail));
    jg_json_close(json, '}');
    jg_buffer_free(&figure->detail);
}

static void put_memory(struct jg_json *json, const struct jg_summary *summary)
{
    const struct jg_allocation *allocation = &summary->digest->allocation;
    double limit = jg_real(allocation->memory_bytes), peak = summary->job->node_peak_bytes;
    bool has_nodes = summary->job->host_count > 1;
    struct figure figure = {.label = has_nodes ? "Peak memory on one node" : "Peak memory",
                            .value = jg_format_size(peak),
                            .share = peak / limit,
                            .must_not_fill = true};
    if (isfinite(figure.share)) {
        snprintf(figure.beside, sizeof figure.beside, "of %s", jg_format_size(limit).text);
        jg_buffer_printf(&figure.detail, "%.0f%% of the %s", 100 * figure.share,
                         allocation->memory_kind == JG_LIMIT_MACHINE ? "machine" : "limit");
        if (jg_job_is_part_of_node(summary->job))
            jg_buffer_add_text(&figure.detail, ", which the node's ranks share");
    }
    if (has_nodes)
        jg_buffer_printf(&figure.detail, "%s%s in all", figure.detail.size ? ", " : "",
                         jg_format_size(summary->tree.peak_bytes).text);
    struct jg_parts_label parts = jg_describe_peak_parts(&summary->whole.peak_parts);
    if (parts.text[0])
        jg_buffer_printf(&figure.detail, "%s%s %s", figure.detail.size ? "; " : "",
                         has_nodes ? "of which" : "includes", parts.text);
    put_figure(json, &figure);
}

static void put_cpu(struct jg_json *json, const struct jg_summary *summary)
{
    double mean = summary->tree.mean_cores, peak = summary->whole.peak_cores;
    double cores = summary->job->cpus;
    int decimals = peak < 9.95 ? 2 : peak >= 999.5 ? 0 : 1;
    struct figure figure = {.label = "CPU", .value = {"unknown"}, .share = mean / cores};
    if (isfinite(mean)) {
        snprintf(figure.value.text, sizeof figure.value.text, "%.*f", decimals, mean);
        if (cores > 0)
            snprintf(figure.beside, sizeof figure.beside, "of %g core%s", cores,
                     cores == 1 ? "" : "s");
        else
            snprintf(figure.beside, sizeof figure.beside, "cores");
    }
    if (!isnan(peak))
        jg_buffer_printf(&figure.detail, "peak %.*f", decimals, peak);
    if (!isnan(summary->tree.cpu_seconds))
        jg_buffer_printf(&figure.detail, "%s%s in all", figure.detail.size ? ", " : "",
                         jg_format_duration(summary->tree.cpu_seconds).text);
    put_figure(json, &figure);
}

static void put_gpus(struct jg_json *json, const struct jg_summary *summary)
{
    size_t count = JG_ITEM_COUNT(&summary->gpus, struct jg_gpu_use);
    if (count == 0)
        return;
    double busy = jg_gpus_mean_util_percent(&summary->gpus), peak = NAN, total = NAN;
    JG_EACH_ITEM (gpu, &summary->gpus, const struct jg_gpu_use) {
        total = gpu->peak_bytes > peak || isnan(peak) ? gpu->total_bytes : total;
        peak = jg_larger(peak, gpu->peak_bytes);
    }
    struct figure figure = {
        .label = count > 1 ? "GPUs" : "GPU", .value = {"unknown"}, .share = NAN};
    if (!isnan(busy)) {
        figure.share = busy / 100;
        snprintf(figure.value.text, sizeof figure.value.text, "%.0f%%", busy);
        snprintf(figure.beside, sizeof figure.beside, count > 1 ? "busy, mean of %zu" : "busy",
                 count);
    }
    jg_buffer_printf(&figure.detail, "%speak %s", count > 1 ? "highest " : "",
                     jg_format_size(peak).text);
    if (!isnan(total))
        jg_buffer_printf(&figure.detail, " of %s", jg_format_size(total).text);
    put_figure(json, &figure);
}

static void put_disk(struct jg_json *json, const struct jg_use *use)
{
    if (isnan(use->disk_read_bytes))
        return;
    struct figure figure = {.label = "Disk",
                            .value = jg_format_size(use->disk_read_bytes),
                            .beside = "read",
                            .share = NAN};
    jg_buffer_printf(&figure.detail, "%s written", jg_format_size(use->disk_written_bytes).text);
    put_figure(json, &figure);
}

static void put_time(struct jg_json *json, const struct jg_summary *summary)
{
    double limit = jg_seconds(summary->digest->allocation.time_us);
    struct figure figure = {.label = "Time",
                            .value = jg_format_duration(summary->wall_seconds),
                            .share = jg_allocation_used_seconds(summary) / limit,
                            .must_not_fill = true};
    if (isfinite(figure.share)) {
        snprintf(figure.beside, sizeof figure.beside, "of %s", jg_format_duration(limit).text);
        jg_buffer_printf(&figure.detail, "%.0f%% of the limit%s", 100 * figure.share,
                         jg_began_late(summary) ? ", with the time before it began" : "");
    }
    put_figure(json, &figure);
}

static void put_text(struct jg_json *json, const char *key, struct jg_buffer *text)
{
    jg_json_string(json, key, jg_buffer_text(text));
    jg_buffer_clear(text);
}

static void add_basis_of_advice(struct jg_buffer *out, const struct jg_summary *summary)
{
    jg_view_margins(out, summary);
    jg_buffer_add_text(out, summary->job->host_count > 1 ? ". For each node." : ".");
}

void jg_page_put_headline(struct jg_json *json, const struct jg_summary *summary)
{
    JG_AUTO_BUFFER text = {0};
    jg_json_open(json, "headline", '{');
    jg_view_command(&text, &summary->digest->start, COMMAND_CHARACTERS);
    put_text(json, "command", &text);
    jg_view_command(&text, &summary->digest->start, WHOLE_COMMAND_CHARACTERS);
    put_text(json, "whole_command", &text);
    jg_view_verdict(&text, summary);
    put_text(json, "verdict", &text);
    add_basis_of_advice(&text, summary);
    put_text(json, "basis_of_advice", &text);
    jg_json_open(json, "evidence", '[');
    for (int i = 0; i < summary->outcome.evidence_count; i++) {
        if (i != summary->outcome.obvious_evidence)
            jg_json_string(json, NULL, summary->outcome.evidence[i]);
    }
    jg_json_close(json, ']');
    jg_json_open(json, "figures", '[');
    put_memory(json, summary);
    put_cpu(json, summary);
    put_gpus(json, summary);
    put_disk(json, &summary->tree);
    put_time(json, summary);
    jg_json_close(json, ']');
    jg_json_close(json, '}');
}
