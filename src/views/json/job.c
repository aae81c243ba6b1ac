#include "views/json/job.h"

#include "analysis/job/submission.h"
#include "views/json/code.h"
#include "views/json/lists.h"
#include "views/json/parts.h"
#include "views/json/totals.h"
#include "views/model/request.h"
#include "views/model/request_notes.h"

enum {
    SCHEMA = 1
};

static void put_phase_and_exception(struct jg_json *json, const struct jg_outcome *outcome)
{
    int count = outcome->phase_count;
    jg_json_string(json, "phase", count > 0 ? outcome->phases[count - 1] : NULL);
    jg_json_open(json, "phase_path", '[');
    for (int i = 0; i < count; i++)
        jg_json_string(json, NULL, outcome->phases[i]);
    jg_json_close(json, ']');
    jg_json_metadata(json, "phase_metadata", outcome->phase_metadata);
    const struct jg_failure *failure = outcome->failure;
    jg_json_name(json, "exception", failure ? failure->exception : NULL);
    jg_json_name(json, "message", failure ? failure->message : NULL);
    jg_json_name(json, "traceback", failure ? failure->traceback.data : NULL);
}

static void put_limit(struct jg_json *json, const struct jg_reached_limit *limit)
{
    static const char *const fillers[] = {
        [JG_FILLED_BY_JOB] = "job", [JG_FILLED_BY_OTHERS] = "others"};
    if (!limit->is_reached) {
        jg_json_string(json, "limit", NULL);
        return;
    }
    jg_json_open(json, "limit", '{');
    jg_json_string(json, "name", jg_system_limits[limit->which].name);
    jg_json_whole(json, "value", limit->value);
    jg_json_string(json, "confidence", limit->is_certain ? "certain" : "probable");
    jg_json_integer(json, "pid", limit->pid);
    jg_json_name(json, "path", limit->path);
    jg_json_string(json, "filled_by", fillers[limit->filler]);
    jg_json_close(json, '}');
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
    jg_json_name(json, "stop_reason", jg_stop_reason_names[outcome->stop_reason]);
    put_limit(json, &outcome->limit);
}

static void put_part(struct jg_json *json, const char *key, const struct jg_totals *totals,
                     enum jg_part part)
{
    jg_json_open(json, key, '{');
    jg_json_cpu_and_memory(json, totals, part);
    jg_json_object_of_figures(json, "io", totals, part);
    jg_json_close(json, '}');
}

static void put_machine(struct jg_json *json, const struct jg_details *details)
{
    jg_json_open(json, "host", '{');
    jg_json_name(json, "name", details->start->host);
    jg_json_integer(json, "cpus", details->start->host_cpus);
    jg_json_number(json, "cpu_seconds", details->machine.cpu_seconds);
    jg_json_whole(json, "memory_bytes", details->machine.memory_bytes);
    jg_json_whole(json, "peak_memory_bytes", details->machine.peak_bytes);
    jg_json_whole(json, "swap_peak_bytes", details->machine.swap_peak_bytes);
    jg_json_close(json, '}');
}

static void put_network(struct jg_json *json, const struct jg_totals *totals)
{
    double is_of_node = totals->network.is_of_node;
    jg_json_open(json, "network", '{');
    jg_json_string(json, "scope", isnan(is_of_node) ? NULL : is_of_node > 0 ? "node" : "pod");
    jg_json_figures(json, "network", totals, JG_WHOLE_TREE);
    jg_json_close(json, '}');
}

static void put_filesystems(struct jg_json *json, const struct jg_details *details)
{
    jg_json_open(json, "filesystems", '[');
    JG_EACH_ITEM (room, &details->filesystems, const struct jg_filesystem_room) {
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "mount", room->mount);
        jg_json_whole(json, "size_bytes", room->size_bytes);
        jg_json_whole(json, "free_bytes", room->free_bytes);
        jg_json_whole(json, "least_free_bytes", room->least_free_bytes);
        jg_json_whole(json, "free_inodes", room->free_inodes);
        jg_json_bool(json, "quota", room->is_quota);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

static void put_advice(struct jg_json *json, const struct jg_job *job)
{
    JG_AUTO_BUFFER request = {0};
    jg_describe_request(&request, job);
    jg_json_open(json, "advice", '{');
    jg_json_advice(json, &job->advice);
    jg_json_integer(json, "memory_margin_percent", JG_MEMORY_MARGIN_PERCENT);
    jg_json_integer(json, "time_margin_percent", JG_TIME_MARGIN_PERCENT);
    jg_json_name(json, "line", jg_buffer_text(&request));
    JG_AUTO_BUFFER notes = {0};
    jg_list_request_notes(&notes, job);
    jg_json_strings(json, "notes", &notes);
    jg_json_close(json, '}');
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
        jg_json_number(json, "wall_seconds", rank->totals.wall_seconds);
        begin_outcome(json, &rank->outcome);
        jg_json_name(json, "phase", rank->phase);
        jg_json_close(json, '}');
        jg_json_cpu_and_memory(json, &rank->totals, JG_WHOLE_TREE);
        struct jg_limits own = jg_limits_of_allocation(&rank->allocation);
        jg_json_open(json, "allocation", '{');
        jg_json_whole(json, "memory_bytes", own.memory_bytes);
        jg_json_number(json, "cpus", own.cores);
        jg_json_close(json, '}');
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

static void put_hosts(struct jg_json *json, const struct jg_job *job)
{
    jg_json_integer(json, "hosts", (int64_t)job->host_count);
    jg_json_open(json, "nodes", '[');
    JG_EACH_ITEM (host, &job->hosts, const struct jg_host) {
        jg_json_open(json, NULL, '{');
        jg_json_name(json, "name", host->name);
        jg_json_integer(json, "ranks", (int64_t)host->ranks.count);
        jg_json_number(json, "mean_cores", host->totals.tree.mean_cores);
        jg_json_whole(json, "peak_memory_bytes", host->totals.tree.peak_bytes);
        jg_json_open(json, "allocation", '{');
        jg_json_limits(json, &host->limits);
        jg_json_close(json, '}');
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

static void put_steps(struct jg_json *json, const struct jg_job *job)
{
    jg_json_open(json, "steps", '[');
    JG_EACH_ITEM (step, &job->steps, const struct jg_step) {
        jg_json_open(json, NULL, '{');
        jg_json_name(json, "name", step->name);
        jg_json_integer(json, "ranks", (int64_t)step->ranks.count);
        jg_json_number(json, "started_at", step->started_at);
        jg_json_number(json, "wall_seconds", step->totals.wall_seconds);
        jg_json_number(json, "cpu_seconds", step->totals.tree.cpu_seconds);
        jg_json_whole(json, "peak_memory_bytes", step->totals.tree.peak_bytes);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

static void put_submission(struct jg_json *json, const struct jg_job *job)
{
    JG_AUTO_BUFFER own = {0};
    const struct jg_buffer *steps = jg_submitted_steps(&own, job);
    jg_json_open(json, "submission", '[');
    JG_EACH_ITEM (step, steps, const struct jg_submitted_step) {
        jg_json_open(json, NULL, '{');
        jg_json_name(json, "job_id", step->job_id);
        jg_json_integer(json, "array_index", step->array_index);
        jg_json_integer(json, "restarts", step->restarts);
        jg_json_name(json, "step", step->name);
        jg_json_name(json, "command", step->command);
        jg_json_string(json, "outcome", jg_outcome_names[step->outcome]);
        jg_json_string(json, "path", step->path);
        jg_json_integer(json, "ranks", (int64_t)step->rank_count);
        jg_json_number(json, "started_at", step->started_at);
        jg_json_number(json, "wall_seconds", step->wall_seconds);
        jg_json_number(json, "cpu_seconds", step->cpu_seconds);
        jg_json_whole(json, "peak_memory_bytes", step->peak_bytes);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

static void put_spread(struct jg_json *json, const struct jg_job *job)
{
    static const char *const keys[JG_SPREADS] = {[JG_SPREAD_WALL] = "wall_seconds",
                                                 [JG_SPREAD_CPU] = "cpu_seconds",
                                                 [JG_SPREAD_MEMORY] = "peak_memory_bytes"};
    jg_json_open(json, "spread", '{');
    for (int i = 0; i < JG_SPREADS; i++) {
        const struct jg_spread *spread = &job->spreads[i];
        jg_json_open(json, keys[i], '{');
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

static void put_recording(struct jg_json *json, const struct jg_job *job)
{
    const struct jg_start *start = job->details.start;
    const struct jg_damage *damage = &job->details.damage;
    jg_json_open(json, "recorder", '{');
    jg_json_figures(json, "recorder", &job->totals, JG_WHOLE_TREE);
    jg_json_name(json, "version", start->version);
    jg_json_close(json, '}');

    jg_json_open(json, "recording", '{');
    jg_json_string(json, "path", job->lead->path);
    jg_json_name(json, "id", start->id);
    jg_json_name(json, "enclosing_id", start->enclosing_id);
    jg_json_name(json, "mode", start->mode);
    jg_json_bool(json, "ended", job->details.has_end);
    jg_json_integer(json, "damaged_bytes", damage->skipped_bytes + damage->cut_bytes);
    jg_json_integer(json, "lost_samples", damage->skipped_samples);
    jg_json_close(json, '}');
}

void jg_view_json(struct jg_json *json, const struct jg_job *job, size_t most_gpus)
{
    const struct jg_totals *totals = &job->totals;
    const struct jg_allocation *allocation = &job->lead->allocation;
    jg_json_open(json, NULL, '{');
    jg_json_integer(json, "schema", SCHEMA);
    if (job->details.start->command.size > 0)
        jg_json_strings(json, "command", &job->details.start->command);
    else
        jg_json_string(json, "command", NULL);
    jg_json_name(json, "name", jg_run_name(job->details.labels, allocation));
    jg_json_labels(json, &job->details.labels->pairs);
    jg_json_name(json, "job_id", allocation->name[0] ? allocation->name : allocation->job_id);
    jg_json_name(json, "user", allocation->user);
    jg_json_number(json, "started_at", job->lead->started_at);
    jg_json_number(json, "wall_seconds", totals->wall_seconds);
    begin_outcome(json, &job->outcome);
    put_phase_and_exception(json, &job->outcome);
    jg_json_where(json, job);
    jg_json_close(json, '}');
    jg_json_cpu_and_memory(json, totals, JG_WHOLE_TREE);
    jg_json_object_of_figures(json, "io", totals, JG_WHOLE_TREE);
    put_network(json, totals);
    put_filesystems(json, &job->details);
    jg_json_allocation(json, allocation, &job->lead_host->limits);
    put_advice(json, job);
    jg_json_alerts(json, job);
    jg_json_gpus(json, job, most_gpus);
    jg_json_marks(json, job);
    jg_json_findings(json, job);
    jg_json_code(json, job);
    jg_json_strings(json, "notes", &job->caveats);
    put_part(json, "main", totals, JG_MAIN_PROCESS);
    put_part(json, "descendants", totals, JG_ITS_DESCENDANTS);
    jg_json_figures(json, "", totals, JG_WHOLE_TREE);
    jg_json_processes(json, job);
    put_machine(json, &job->details);
    jg_json_object_of_figures(json, "cgroup", totals, JG_WHOLE_TREE);
    put_ranks(json, job);
    put_hosts(json, job);
    put_steps(json, job);
    put_submission(json, job);
    put_spread(json, job);
    put_recording(json, job);
    jg_json_close(json, '}');
}
