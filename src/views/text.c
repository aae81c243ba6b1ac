#include "views/text.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "views/advice.h"
#include "views/explanations.h"
#include "views/gpus.h"
#include "views/margins.h"
#include "views/marks.h"
#include "views/processes.h"
#include "views/ranks.h"
#include "views/verdict.h"

enum {
    COMMAND_CHARACTERS = 72,
    LABEL_COLUMNS = 9,
    FIGURE_COLUMNS = 46,
    SPARKLINE_COLUMNS = 24,
    PROCESS_ROWS = 5,
    PROCESS_ROWS_WITH_FINDINGS = 2,
    PHASE_ROWS = 8,
    GAUGE_ROWS = 4,
};

/* A shorter job has too few samples to draw. */
#define SHORTEST_CHART_SECONDS 0.5

struct page {
    struct jg_buffer *out;
    const struct jg_style *style;
    const struct jg_summary *summary;
    size_t row_start;
};

void jg_view_command(struct jg_buffer *out, const struct jg_start *start, size_t limit)
{
    JG_AUTO_BUFFER line = {0};
    JG_EACH_STRING (word, &start->command) {
        if (line.size > 0)
            jg_buffer_add_byte(&line, ' ');
        jg_text_add_shell_word(&line, word);
    }
    jg_text_add_printable(out, line.size ? line.data : "A job", limit);
}

static bool is_merged(const struct jg_summary *summary)
{
    return summary->job->outer_count > 1;
}

static void add_headline(struct page *page)
{
    enum jg_outcome_kind kind = page->summary->outcome.kind;
    bool open = kind == JG_OUTCOME_RUNNING || kind == JG_OUTCOME_UNKNOWN;
    jg_style_ink(page->out, page->style, JG_BOLD);
    jg_view_command(page->out, &page->summary->digest->start, COMMAND_CHARACTERS);
    jg_buffer_add_byte(page->out, ' ');
    jg_style_ink(page->out, page->style,
                 kind == JG_OUTCOME_SUCCESS ? JG_GOOD
                 : open                     ? JG_DOUBTFUL
                                            : JG_BAD);
    jg_view_verdict(page->out, page->summary);
    jg_style_ink(page->out, page->style, JG_PLAIN);
    jg_buffer_add_text(page->out, "\n\n");
}

static void begin_row(struct page *page, const char *label)
{
    jg_style_ink(page->out, page->style, JG_BOLD);
    jg_buffer_printf(page->out, "  %-*s", LABEL_COLUMNS, label);
    jg_style_ink(page->out, page->style, JG_PLAIN);
    page->row_start = page->out->size;
}

/* With a chart of `track`, if there is one and it fits. */
static void end_row(struct page *page, const struct jg_track *track, double top)
{
    int used = (int)(page->out->size - page->row_start);
    int room = page->style->columns - 2 - LABEL_COLUMNS - FIGURE_COLUMNS - 1;
    if (track && !is_merged(page->summary) && page->style->fancy && used < FIGURE_COLUMNS &&
        room >= SPARKLINE_COLUMNS / 3 && !isnan(track->high) &&
        page->summary->wall_seconds >= SHORTEST_CHART_SECONDS) {
        jg_buffer_printf(page->out, "%*s", FIGURE_COLUMNS - used, "");
        jg_style_sparkline(page->out, page->style, track, track->last_us, top,
                           (int)jg_min(room, SPARKLINE_COLUMNS));
    }
    jg_buffer_add_byte(page->out, '\n');
}

static bool is_limited(const struct jg_summary *summary)
{
    int64_t kind = summary->digest->allocation.memory_kind;
    return jg_known(kind) && kind != JG_LIMIT_MACHINE;
}

static void add_beside_memory(struct page *page, const char *label, const char *what, double bytes)
{
    if (!(bytes > jg_larger(page->summary->tree.peak_bytes / 10, 32.0 * JG_MIB)))
        return;
    begin_row(page, label);
    jg_buffer_printf(page->out, "%s of %s", jg_format_size(bytes).text, what);
    end_row(page, NULL, NAN);
}

static void add_memory(struct page *page)
{
    const struct jg_summary *summary = page->summary;
    begin_row(page, "Memory");
    jg_buffer_printf(page->out, "peak %s", jg_format_size(summary->tree.peak_bytes).text);
    const struct jg_track *memory = jg_digest_track(summary->digest, JG_MEMORY, JG_TREE);
    double limit = jg_real(summary->digest->allocation.memory_bytes);
    bool has_limit = is_limited(summary) && limit > 0 && !isnan(summary->tree.peak_bytes);
    double on_node = summary->job->node_peak_bytes;
    if (summary->job->host_count > 1)
        jg_buffer_printf(page->out, ", on one node %s", jg_format_size(on_node).text);
    if (has_limit && jg_job_is_part_of_node(summary->job))
        jg_buffer_printf(page->out, "; the node's ranks share %s", jg_format_size(limit).text);
    else if (has_limit)
        jg_buffer_printf(page->out, " of %s (%.0f%%)", jg_format_size(limit).text,
                         100 * on_node / limit);
    end_row(page, memory, memory->high);
    struct jg_parts_label parts = jg_describe_peak_parts(&summary->whole.peak_parts);
    if (parts.text[0]) {
        begin_row(page, "");
        jg_buffer_printf(page->out, "of which %s", parts.text);
        end_row(page, NULL, NAN);
    }
    add_beside_memory(page, "Mapped", "files, which the kernel can drop",
                      summary->whole.mapped_file_peak_bytes);
    add_beside_memory(page, "/dev/shm", "files, which count as memory",
                      jg_bytes_beside_peak(summary->digest));
    if (summary->tree.swap_peak_bytes >= JG_MIB) {
        begin_row(page, "Swap");
        jg_buffer_printf(page->out, "peak %s", jg_format_size(summary->tree.swap_peak_bytes).text);
        end_row(page, jg_digest_track(summary->digest, JG_SWAP, JG_TREE),
                summary->tree.swap_peak_bytes);
    }
}

static void add_cpu(struct page *page)
{
    const struct jg_summary *summary = page->summary;
    double mean = summary->tree.mean_cores;
    int decimals = summary->whole.peak_cores < 9.95 ? 2 : 1;
    begin_row(page, "CPU");
    double cpus = summary->job->cpus;
    if (!isnan(mean))
        jg_buffer_printf(page->out, "%.*f", decimals, mean);
    if (!isnan(mean) && cpus > 0)
        jg_buffer_printf(page->out, " of %g", cpus);
    if (!isnan(mean))
        jg_buffer_printf(page->out, " core%s, peak %.*f, ", cpus == 1 ? "" : "s", decimals,
                         summary->whole.peak_cores);
    jg_buffer_printf(page->out, "%s%s", jg_format_duration(summary->tree.cpu_seconds).text,
                     isnan(summary->tree.cpu_seconds) ? "" : " in all");
    end_row(page, jg_digest_track(summary->digest, JG_CPU_CORES, JG_TREE),
            jg_larger(summary->whole.peak_cores, 1));
}

static void add_ranks(struct page *page)
{
    const struct jg_job *job = page->summary->job;
    if (!is_merged(page->summary))
        return;
    begin_row(page, jg_known(job->lead->ranks) ? "Ranks" : "Workers");
    jg_buffer_printf(page->out, "%zu on %zu %s", job->outer_count, job->host_count,
                     job->host_count == 1 ? "host" : "hosts");
    end_row(page, NULL, NAN);
}

static void add_gpus(struct page *page)
{
    if (is_merged(page->summary) && JG_ITEM_COUNT(&page->summary->gpus, struct jg_gpu_use) > 1) {
        begin_row(page, "GPUs");
        jg_view_many_gpus_text(page->out, &page->summary->gpus);
        end_row(page, NULL, NAN);
        return;
    }
    JG_EACH_ITEM (gpu, &page->summary->gpus, const struct jg_gpu_use) {
        char label[24];
        const char *number = gpu->record->device + strcspn(gpu->record->device, "0123456789");
        snprintf(label, sizeof label, "GPU %.*s", (int)strspn(number, "0123456789"), number);
        begin_row(page, label);
        jg_view_gpu_text(page->out, gpu);
        end_row(page, NULL, NAN);
    }
}

static void add_allocators(struct page *page)
{
    JG_EACH_ITEM (use, &page->summary->allocators, const struct jg_allocator_use) {
        begin_row(page, use == JG_ITEMS(&page->summary->allocators, struct jg_allocator_use)
                            ? "Tensors"
                            : "");
        jg_view_allocator_text(page->out, use);
        end_row(page, NULL, NAN);
    }
}

static void add_traffic(struct page *page, const char *label, double read, double written,
                        const char *remark)
{
    begin_row(page, label);
    jg_buffer_printf(page->out, "read %s, wrote %s%s", jg_format_size(read).text,
                     jg_format_size(written).text, remark);
    end_row(page, NULL, NAN);
}

static void add_io(struct page *page)
{
    const struct jg_use *use = &page->summary->tree;
    if (isnan(use->disk_read_bytes))
        return;
    add_traffic(page, "Disk", use->disk_read_bytes, use->disk_written_bytes, "");
    /* The kernel does not count all network filesystems as storage. */
    if (use->io_read_bytes + use->io_written_bytes >
        2 * (use->disk_read_bytes + use->disk_written_bytes) + 64.0 * JG_MIB)
        add_traffic(page, "All I/O", use->io_read_bytes, use->io_written_bytes,
                    ", with cache, pipes and network files");
}

static void add_limits(struct page *page)
{
    const struct jg_allocation *allocation = &page->summary->digest->allocation;
    bool has_cpu_limit =
        allocation->cpus_source[0] && strcmp(allocation->cpus_source, "machine") != 0;
    const char *sources[][2] = {
        {"memory", is_limited(page->summary) ? allocation->memory_source : ""},
        {"cores", has_cpu_limit ? allocation->cpus_source : ""},
        {"time", allocation->time_source}};
    if (jg_known(allocation->time_us)) {
        begin_row(page, "Time");
        jg_buffer_printf(page->out, "%s of %s",
                         jg_format_duration(page->summary->wall_seconds).text,
                         jg_format_duration(jg_seconds(allocation->time_us)).text);
        if (jg_began_late(page->summary))
            jg_buffer_printf(page->out, "; %s with the time before it began",
                             jg_format_duration(jg_allocation_used_seconds(page->summary)).text);
        end_row(page, NULL, NAN);
    }
    const char *label = "Limits";
    for (size_t i = 0; i < JG_COUNT(sources); i++) {
        if (!sources[i][1][0])
            continue;
        begin_row(page, label);
        jg_buffer_printf(page->out, "%s from ", sources[i][0]);
        jg_text_add_printable(page->out, sources[i][1], JG_SOURCE_BYTES);
        end_row(page, NULL, NAN);
        label = "";
    }
}

static void add_advice(struct page *page)
{
    const struct jg_summary *summary = page->summary;
    const struct jg_allocation *allocation = &summary->digest->allocation;
    JG_AUTO_BUFFER request = {0};
    jg_view_request(&request, &summary->advice, allocation->scheduler);
    bool is_trifle = summary->wall_seconds < SHORTEST_CHART_SECONDS &&
                     summary->tree.peak_bytes < 32.0 * JG_MIB && !is_limited(summary) &&
                     !allocation->scheduler[0];
    if (request.size == 0 || is_trifle)
        return;
    bool hit_limit = summary->outcome.kind == JG_OUTCOME_OOM_KILL ||
                     summary->outcome.kind == JG_OUTCOME_TIME_LIMIT;
    jg_buffer_printf(page->out, "\n  Next time request %s (",
                     hit_limit || summary->advice.is_lower_bound ? "at least this" : "this");
    jg_view_margins(page->out, summary);
    jg_buffer_add_text(page->out, "):\n");
    jg_style_ink(page->out, page->style, JG_BOLD);
    /* sbatch and qsub pass over a directive that is indented. */
    jg_buffer_add_text(page->out, request.data);
    jg_style_ink(page->out, page->style, JG_PLAIN);
    jg_buffer_add_byte(page->out, '\n');
}

void jg_view_text(struct jg_buffer *out, const struct jg_style *style,
                  const struct jg_summary *summary, enum jg_text_detail detail)
{
    bool is_full = detail == JG_IN_FULL;
    struct page page = {.out = out, .style = style, .summary = summary};
    add_headline(&page);
    add_ranks(&page);
    add_memory(&page);
    add_cpu(&page);
    add_gpus(&page);
    add_allocators(&page);
    add_io(&page);
    add_limits(&page);
    jg_view_ranks_text(out, style, summary->job, is_full);
    jg_view_phases_text(out, style, summary, is_full ? SIZE_MAX : PHASE_ROWS);
    jg_view_functions_text(out, style, summary, is_full ? SIZE_MAX : PHASE_ROWS);
    jg_view_own_gauges_text(out, style, summary->digest, is_full ? SIZE_MAX : GAUGE_ROWS);
    jg_view_process_names(out, style, summary,
                          is_full                  ? SIZE_MAX
                          : summary->findings.size ? PROCESS_ROWS_WITH_FINDINGS
                                                   : PROCESS_ROWS);
    if (is_full)
        jg_view_each_process(out, style, summary);
    jg_view_explanations(out, style, summary, is_full);
    if (detail != JG_AS_IT_ENDS)
        jg_view_traceback(out, summary);
    add_advice(&page);
}
