#include "views/json.h"

#include <string.h>

#include "base/clock.h"
#include "views/advice.h"
#include "views/allocation.h"
#include "views/findings.h"
#include "views/gpus.h"
#include "views/marks.h"
#include "views/ranks.h"

enum {
    SCHEMA = 1
};

static void put_strings(struct jg_json *json, const char *key, const struct jg_buffer *strings)
{
    jg_json_open(json, key, '[');
    JG_EACH_STRING (text, strings)
        jg_json_string(json, NULL, text);
    jg_json_close(json, ']');
}

static void put_whole(struct jg_json *json, const char *key, double value)
{
    jg_json_integer(json, key, value >= 0 && value < 0x1p62 ? (int64_t)(value + 0.5) : JG_UNKNOWN);
}

static void put_whereabouts(struct jg_json *json, const struct jg_outcome *outcome)
{
    int count = outcome->phase_count;
    jg_json_string(json, "phase", count > 0 ? outcome->phases[count - 1] : NULL);
    jg_json_open(json, "phase_path", '[');
    for (int i = 0; i < count; i++)
        jg_json_string(json, NULL, outcome->phases[i]);
    jg_json_close(json, ']');
    jg_view_metadata(json, "phase_metadata", outcome->phase_metadata);
    const struct jg_failure *failure = outcome->failure;
    jg_json_name(json, "exception", failure ? failure->exception : NULL);
    jg_json_name(json, "message", failure ? failure->message : NULL);
    jg_json_name(json, "traceback", failure ? failure->traceback.data : NULL);
}

/* Leaves the object open. */
static void begin_outcome(struct jg_json *json, const struct jg_outcome *outcome)
{
    jg_json_open(json, "outcome", '{');
    jg_json_string(json, "kind", jg_outcome_names[outcome->kind]);
    jg_json_integer(json, "exit_code", outcome->exit_code);
    jg_json_integer(json, "signal", outcome->signal);
    const char *confidence = outcome->certain ? "certain" : "probable";
    jg_json_string(json, "confidence", outcome->kind == JG_OUTCOME_UNKNOWN ? NULL : confidence);
    jg_json_open(json, "evidence", '[');
    for (int i = 0; i < outcome->evidence_count; i++)
        jg_json_string(json, NULL, outcome->evidence[i]);
    jg_json_close(json, ']');
    jg_json_integer(json, "rank", outcome->rank);
}

/* In this function and the next, `whole` adds the figures that only the whole tree has. */
static void put_cpu(struct jg_json *json, const struct jg_use *use, const struct jg_whole *whole)
{
    jg_json_open(json, "cpu", '{');
    jg_json_number(json, "seconds", use->cpu_seconds);
    jg_json_number(json, "user_seconds", use->user_seconds);
    jg_json_number(json, "system_seconds", use->system_seconds);
    jg_json_number(json, "mean_cores", use->mean_cores);
    if (whole)
        jg_json_number(json, "peak_cores", whole->peak_cores);
    put_whole(json, "peak_threads", use->peak_threads);
    jg_json_close(json, '}');
}

static void put_peak_parts(struct jg_json *json, const struct jg_peak_parts *parts)
{
    if (isnan(parts->bytes[JG_PART_PRIVATE])) {
        jg_json_string(json, "peak_parts", NULL);
        return;
    }
    jg_json_open(json, "peak_parts", '{');
    put_whole(json, "private_bytes", parts->bytes[JG_PART_PRIVATE]);
    put_whole(json, "shared_bytes", parts->bytes[JG_PART_SHARED]);
    put_whole(json, "tmpfs_bytes", parts->bytes[JG_PART_TMPFS]);
    put_whole(json, "huge_bytes", parts->bytes[JG_PART_HUGE]);
    jg_json_close(json, '}');
}

static void put_memory(struct jg_json *json, const struct jg_use *use, const struct jg_whole *whole)
{
    jg_json_open(json, "memory", '{');
    put_whole(json, "peak_bytes", use->peak_bytes);
    put_whole(json, "sampled_peak_bytes", use->sampled_peak_bytes);
    put_whole(json, "mean_bytes", use->mean_bytes);
    put_whole(json, "swap_peak_bytes", use->swap_peak_bytes);
    put_whole(json, "minor_faults", use->minor_faults);
    put_whole(json, "major_faults", use->major_faults);
    if (whole) {
        put_whole(json, "possible_peak_bytes", whole->possible_peak_bytes);
        put_whole(json, "largest_process_bytes", whole->largest_process_bytes);
        put_whole(json, "shared_peak_bytes", whole->shared_peak_bytes);
        put_whole(json, "mapped_file_peak_bytes", whole->mapped_file_peak_bytes);
        jg_json_string(json, "source",
                       isnan(use->peak_bytes) ? NULL : jg_peak_source_names[whole->peak_source]);
        put_peak_parts(json, &whole->peak_parts);
    }
    jg_json_close(json, '}');
}

static void put_use(struct jg_json *json, const struct jg_use *use, const struct jg_whole *whole)
{
    put_cpu(json, use, whole);
    put_memory(json, use, whole);
    jg_json_open(json, "io", '{');
    put_whole(json, "read_bytes", use->disk_read_bytes);
    put_whole(json, "write_bytes", use->disk_written_bytes);
    put_whole(json, "all_read_bytes", use->io_read_bytes);
    put_whole(json, "all_write_bytes", use->io_written_bytes);
    jg_json_close(json, '}');
}

static void put_part(struct jg_json *json, const char *key, const struct jg_use *use)
{
    jg_json_open(json, key, '{');
    put_use(json, use, NULL);
    jg_json_close(json, '}');
}

static void put_processes(struct jg_json *json, const char *key, const struct jg_buffer *rows,
                          bool groups, const struct jg_summary *summary)
{
    jg_json_open(json, key, '[');
    JG_EACH_ITEM (row, rows, const struct jg_process_row) {
        if ((row->pid == 0) != groups)
            continue;
        jg_json_open(json, NULL, '{');
        jg_json_name(json, "name", row->name);
        jg_json_integer(json, groups ? "count" : "pid", groups ? row->count : row->pid);
        jg_json_number(json, "start_seconds", jg_seconds(row->start_us));
        jg_json_number(json, "wall_seconds", jg_seconds(row->end_us) - jg_seconds(row->start_us));
        jg_json_number(json, "cpu_seconds", jg_seconds(row->cpu_us));
        put_whole(json, "peak_memory_bytes", jg_process_peak_bytes(row, summary));
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

static void put_host(struct jg_json *json, const struct jg_digest *digest)
{
    jg_json_open(json, "host", '{');
    jg_json_name(json, "name", digest->start.host);
    jg_json_integer(json, "cpus", digest->start.host_cpus);
    jg_json_number(json, "cpu_seconds", jg_digest_track(digest, JG_CPU_TIME, JG_HOST)->high);
    put_whole(json, "memory_bytes", jg_digest_track(digest, JG_MEMORY_TOTAL, JG_HOST)->high);
    put_whole(json, "peak_memory_bytes", jg_digest_track(digest, JG_MEMORY, JG_HOST)->high);
    put_whole(json, "swap_peak_bytes", jg_digest_track(digest, JG_SWAP, JG_HOST)->high);
    jg_json_close(json, '}');
}

static void put_advice(struct jg_json *json, const struct jg_summary *summary)
{
    const struct jg_advice *advice = &summary->advice;
    JG_AUTO_BUFFER request = {0};
    jg_view_request(&request, advice, summary->digest->allocation.scheduler);
    jg_json_open(json, "advice", '{');
    put_whole(json, "memory_bytes", advice->memory_bytes);
    put_whole(json, "cpus", advice->cpus);
    put_whole(json, "seconds", advice->seconds);
    jg_json_bool(json, "lower_bound", advice->is_lower_bound);
    jg_json_integer(json, "memory_margin_percent", JG_MEMORY_MARGIN_PERCENT);
    jg_json_integer(json, "time_margin_percent", JG_TIME_MARGIN_PERCENT);
    jg_json_name(json, "line", jg_buffer_text(&request));
    jg_json_close(json, '}');
}

static void put_alerts(struct jg_json *json, const struct jg_summary *summary)
{
    jg_json_open(json, "alerts", '[');
    JG_EACH_ITEM (alert, summary->alerts, const struct jg_alert) {
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "name", alert->name);
        jg_json_string(json, "level", alert->level);
        jg_json_number(json, "at_seconds", jg_seconds(alert->time_us));
        jg_json_string(json, "message", alert->message);
        jg_json_name(json, "device", alert->device);
        jg_json_integer(json, "rank",
                        summary->job->outer_count > 1 ? alert->rank
                                                      : summary->digest->allocation.rank);
        jg_json_name(json, "actions", alert->actions);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

static void put_cgroup(struct jg_json *json, const struct jg_job *job)
{
    jg_json_open(json, "cgroup", '{');
    for (int i = 0; i < JG_CGROUP_FIGURES; i++)
        jg_json_number(json, jg_cgroup_figures[i].key, job->cgroup_figures[i]);
    jg_json_close(json, '}');
}

static void put_largest(struct jg_json *json, const struct jg_summary *summary)
{
    jg_json_open(json, "last_largest_processes", '[');
    JG_EACH_ITEM (row, &summary->digest->growth.largest, const struct jg_process_row) {
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "name", row->name);
        jg_json_integer(json, "pid", row->pid);
        put_whole(json, "memory_bytes", jg_process_peak_bytes(row, summary));
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

static void put_ranks(struct jg_json *json, const struct jg_job *job)
{
    jg_json_open(json, "ranks", '[');
    JG_EACH_ITEM (rank, &job->ranks, const struct jg_rank) {
        jg_json_open(json, NULL, '{');
        jg_json_integer(json, "rank", rank->rank);
        jg_json_name(json, "host", rank->host);
        jg_json_string(json, "path", rank->path);
        jg_json_bool(json, "nested", rank->is_nested);
        jg_json_number(json, "started_at", rank->started_at);
        jg_json_number(json, "wall_seconds", rank->wall_seconds);
        begin_outcome(json, &rank->outcome);
        jg_json_name(json, "phase", rank->phase);
        jg_json_close(json, '}');
        put_cpu(json, &rank->tree, &rank->whole);
        put_memory(json, &rank->tree, &rank->whole);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

static void put_recording(struct jg_json *json, const struct jg_summary *summary)
{
    const struct jg_digest *digest = summary->digest;
    const struct jg_damage *damage = &digest->reader.damage;
    jg_json_open(json, "recorder", '{');
    put_whole(json, "samples", summary->whole.samples);
    jg_json_number(json, "cpu_seconds", summary->whole.recorder_cpu_seconds);
    jg_json_name(json, "version", digest->start.version);
    jg_json_close(json, '}');

    jg_json_open(json, "recording", '{');
    jg_json_string(json, "path", summary->path);
    jg_json_name(json, "id", digest->start.id);
    jg_json_name(json, "enclosing_id", digest->start.enclosing_id);
    jg_json_name(json, "mode", digest->start.mode);
    jg_json_bool(json, "ended", digest->has_end);
    jg_json_integer(json, "damaged_bytes", damage->skipped_bytes + damage->cut_bytes);
    jg_json_integer(json, "lost_samples", damage->skipped_samples);
    jg_json_close(json, '}');
}

void jg_view_json(struct jg_json *json, const struct jg_summary *summary)
{
    const struct jg_digest *digest = summary->digest;
    jg_json_open(json, NULL, '{');
    jg_json_integer(json, "schema", SCHEMA);
    if (digest->start.command.size > 0)
        put_strings(json, "command", &digest->start.command);
    else
        jg_json_string(json, "command", NULL);
    jg_json_name(json, "job_id",
                 digest->allocation.name[0] ? digest->allocation.name : digest->allocation.job_id);
    jg_json_number(json, "started_at", jg_seconds(digest->start.unix_us));
    jg_json_number(json, "wall_seconds", summary->wall_seconds);
    begin_outcome(json, &summary->outcome);
    put_whereabouts(json, &summary->outcome);
    jg_json_close(json, '}');
    put_use(json, &summary->tree, &summary->whole);
    jg_view_allocation(json, &digest->allocation);
    put_advice(json, summary);
    put_alerts(json, summary);
    jg_json_open(json, "gpus", '[');
    JG_EACH_ITEM (gpu, &summary->gpus, const struct jg_gpu_use)
        jg_view_gpu_json(json, gpu);
    jg_json_close(json, ']');
    jg_json_open(json, "allocators", '[');
    JG_EACH_ITEM (use, &summary->allocators, const struct jg_allocator_use)
        jg_view_allocator_json(json, use);
    jg_json_close(json, ']');
    jg_view_phases_json(json, summary);
    jg_view_own_gauges_json(json, digest);
    jg_view_findings_json(json, summary);
    put_strings(json, "notes", &summary->caveats);
    put_part(json, "main", &summary->main);
    put_part(json, "descendants", &summary->descendants);
    put_whole(json, "peak_processes", summary->whole.peak_processes);
    put_processes(json, "processes", &digest->processes, false, summary);
    put_processes(json, "process_names", summary->processes, true, summary);
    put_host(json, digest);
    put_cgroup(json, summary->job);
    put_largest(json, summary);
    put_ranks(json, summary->job);
    jg_view_spread_json(json, summary->job);
    put_recording(json, summary);
    jg_json_close(json, '}');
}
