/* Use against the allocation: of the moment while the job runs, and else of its whole life. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "top/snapshot/parts.h"

#define RATE_SPAN_US (2.0 * JG_SECOND)

static double sum_now(const struct jg_stage *stage, enum jg_metric metric)
{
    double sum = NAN;
    for (size_t i = 0; i < stage->count; i++)
        sum = jg_sum_at_most(sum, jg_member_now(stage->members[i], metric), INFINITY);
    return sum;
}

static double rate_now(const struct jg_stage *stage, enum jg_metric metric)
{
    double sum = NAN;
    for (size_t i = 0; i < stage->count; i++) {
        const struct jg_source *member = stage->members[i];
        double last_us = jg_real(member->digest->last_sample_us);
        float rate = NAN;
        if (member->is_running)
            jg_history_outline(jg_source_history_on(member, metric, jg_scope_names[JG_TREE]),
                               last_us - RATE_SPAN_US, last_us, &rate, 1);
        sum = jg_sum_at_most(sum, rate, INFINITY);
    }
    return sum;
}

struct holder {
    const char *host;
    double bytes, own_bytes;
};

static int by_host(const void *a, const void *b)
{
    return strcmp(((const struct holder *)a)->host, ((const struct holder *)b)->host);
}

/* The limit is that of a node. */
static double memory_of_fullest_node(const struct jg_stage *stage)
{
    JG_AUTO_BUFFER order = {0};
    for (size_t i = 0; i < stage->count; i++) {
        const struct jg_rank *rank = &JG_ITEMS(&stage->job->ranks, struct jg_rank)[i];
        double bytes = jg_member_now(stage->members[i], JG_MEMORY);
        double shared = jg_member_now(stage->members[i], JG_MEMORY_SHARED);
        struct holder holder = {rank->host, bytes, jg_rank_own_bytes(rank, bytes, shared)};
        jg_buffer_add(&order, &holder, sizeof holder);
    }
    struct holder *holders = JG_ITEMS(&order, struct holder);
    if (!holders || order.failed)
        return NAN;
    qsort(holders, stage->count, sizeof *holders, by_host);
    double most = NAN, sum = NAN;
    for (size_t i = 0; i < stage->count; i++) {
        sum = i > 0 && by_host(&holders[i - 1], &holders[i]) == 0 ? sum : NAN;
        sum = jg_sum_at_most(sum, holders[i].own_bytes, INFINITY);
        most = jg_larger(most, jg_larger(sum, holders[i].bytes));
    }
    return most;
}

static void add(const struct jg_stage *stage, const struct jg_meter *meter)
{
    jg_buffer_add(&stage->snapshot->meters, meter, sizeof *meter);
}

/* Each in a clause of its own, which a narrow screen can drop. */
static void add_peak_parts(struct jg_buffer *remark, const struct jg_peak_parts *parts)
{
    static const char *const names[JG_PEAK_PARTS] = {[JG_PART_SHARED] = "shared",
                                                     [JG_PART_TMPFS] = "in tmpfs",
                                                     [JG_PART_HUGE] = "in huge pages"};
    for (enum jg_peak_part part = 0; part < JG_PEAK_PARTS; part++) {
        if (jg_peak_part_is_notable(parts, part))
            jg_buffer_printf(remark, ", %s of it %s", jg_format_size(parts->bytes[part]).text,
                             names[part]);
    }
}

static void add_memory(const struct jg_stage *stage)
{
    const struct jg_summary *summary = &stage->job->summary;
    const struct jg_allocation *allocation = &summary->digest->allocation;
    bool is_running = stage->snapshot->is_running;
    double limit = allocation->memory_bytes > 0 ? (double)allocation->memory_bytes : NAN;
    double peak = stage->job->node_peak_bytes;
    double shown = is_running ? memory_of_fullest_node(stage) : peak;
    struct jg_meter meter = {.label = "Memory",
                             .share = shown / limit,
                             .peak_share = is_running ? peak / limit : NAN,
                             .is_bad_if_full = true};
    bool has_limit = !isnan(meter.share);
    snprintf(meter.text, sizeof meter.text, "%s%.16s%s%.16s", is_running ? "" : "peak ",
             jg_format_size(shown).text, has_limit ? " of " : "",
             has_limit ? jg_format_size(limit).text : "");

    JG_AUTO_BUFFER remark = {0};
    if (stage->job->host_count > 1)
        jg_buffer_add_text(&remark, ", fullest node");
    if (is_running)
        jg_buffer_printf(&remark, ", peak %s", jg_format_size(peak).text);
    if (stage->job->host_count == 1)
        add_peak_parts(&remark, &summary->whole.peak_parts);
    if (!is_running && stage->count == 1 && !isnan(summary->tree.mean_bytes))
        jg_buffer_printf(&remark, ", mean %s", jg_format_size(summary->tree.mean_bytes).text);
    double swap = is_running ? sum_now(stage, JG_SWAP) : summary->tree.swap_peak_bytes;
    if (swap >= JG_MIB)
        jg_buffer_printf(&remark, ", swap %s", jg_format_size(swap).text);
    if (allocation->memory_kind == JG_LIMIT_MACHINE)
        jg_buffer_add_text(&remark, ", no limit set");
    snprintf(meter.remark, sizeof meter.remark, "%s", remark.size ? remark.data + 2 : "");
    add(stage, &meter);
}

static void add_cpu(const struct jg_stage *stage)
{
    const struct jg_summary *summary = &stage->job->summary;
    bool is_running = stage->snapshot->is_running;
    double cpus = stage->job->cpus;
    double shown = is_running ? sum_now(stage, JG_CPU_CORES) : summary->tree.mean_cores;
    struct jg_meter meter = {.label = "CPU",
                             .text = "unknown",
                             .share = cpus > 0 ? shown / cpus : NAN,
                             .peak_share = summary->whole.peak_cores / cpus};
    const char *what = is_running ? "" : "mean ";
    if (!isnan(meter.share))
        snprintf(meter.text, sizeof meter.text, "%s%.16s of %g core%s", what,
                 jg_format_cores(shown).text, cpus, cpus == 1 ? "" : "s");
    else if (!isnan(shown))
        snprintf(meter.text, sizeof meter.text, "%s%.16s cores", what, jg_format_cores(shown).text);
    double other = is_running ? summary->tree.mean_cores : summary->whole.peak_cores;
    if (!isnan(other))
        snprintf(meter.remark, sizeof meter.remark, "%s %.16s, %.24s in all",
                 is_running ? "mean" : "peak", jg_format_cores(other).text,
                 jg_format_duration(summary->tree.cpu_seconds).text);
    add(stage, &meter);
}

static void add_time(const struct jg_stage *stage)
{
    double limit = jg_seconds(stage->job->summary.digest->allocation.time_us);
    double used = jg_allocation_used_seconds(&stage->job->summary);
    if (!(limit > 0) || isnan(used))
        return;
    struct jg_meter meter = {
        .label = "Time", .share = used / limit, .peak_share = NAN, .is_bad_if_full = true};
    snprintf(meter.text, sizeof meter.text, "%.24s of %.24s", jg_format_duration(used).text,
             jg_format_duration(limit).text);
    if (used < limit)
        snprintf(meter.remark, sizeof meter.remark, "%s %s", jg_format_duration(limit - used).text,
                 stage->snapshot->is_running ? "left" : "to spare");
    add(stage, &meter);
}

static void add_disk(const struct jg_stage *stage)
{
    const struct jg_use *use = &stage->job->summary.tree;
    if (isnan(use->disk_read_bytes))
        return;
    struct jg_meter meter = {.label = "Disk", .share = NAN, .peak_share = NAN};
    struct jg_label read = jg_format_size(use->disk_read_bytes);
    struct jg_label written = jg_format_size(use->disk_written_bytes);
    double read_rate = rate_now(stage, JG_DISK_READ);
    if (isnan(read_rate)) {
        snprintf(meter.text, sizeof meter.text, "read %.16s, wrote %.16s", read.text, written.text);
    } else {
        snprintf(meter.text, sizeof meter.text, "reading %.16s, writing %.16s",
                 jg_format_rate(read_rate).text,
                 jg_format_rate(rate_now(stage, JG_DISK_WRITTEN)).text);
        snprintf(meter.remark, sizeof meter.remark, "%s and %s in all", read.text, written.text);
    }
    add(stage, &meter);
}

void jg_stage_meters(const struct jg_stage *stage)
{
    add_memory(stage);
    add_cpu(stage);
    add_time(stage);
    add_disk(stage);
}
