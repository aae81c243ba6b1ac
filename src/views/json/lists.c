#include "views/json/lists.h"

#include "base/clock.h"
#include "views/json/code.h"
#include "views/json/parts.h"
#include "views/model/sentences.h"

static void put_gpu(struct jg_json *json, const struct jg_gpu_use *use)
{
    jg_json_open(json, NULL, '{');
    jg_json_gpu_identity(json, &use->record, use->total_bytes);
    jg_json_name(json, "host", use->host);
    jg_json_bool(json, "shared", use->record.is_shared == 1);
    jg_json_string(json, "memory_scope", use->memory_is_device_wide ? "device" : "job");
    jg_json_number(json, "peak_memory_bytes", use->peak_bytes);
    jg_json_number(json, "main_peak_memory_bytes", use->main_peak_bytes);
    jg_json_number(json, "descendants_peak_memory_bytes", use->descendants_peak_bytes);
    jg_json_number(json, "device_peak_memory_bytes", use->device_peak_bytes);
    jg_json_string(json, "util_scope", jg_gpu_util_is_device_wide(use) ? "device" : "job");
    jg_json_number(json, "mean_util_percent", use->util_percent);
    jg_json_number(json, "mean_device_util_percent", use->device_util_percent);
    jg_json_number(json, "mean_sm_occupancy_percent", use->occupancy_percent);
    jg_json_number(json, "mean_sm_active_percent", use->sm_active_percent);
    jg_json_number(json, "mean_tensor_active_percent", use->tensor_percent);
    jg_json_number(json, "throttled_percent", use->throttled_percent);
    jg_json_number(json, "mean_power_watts", use->mean_watts);
    jg_json_number(json, "energy_joules", use->energy_joules);
    jg_json_number(json, "peak_temperature_celsius", use->peak_celsius);
    jg_json_number(json, "xid_errors", use->xids);
    jg_json_close(json, '}');
}

static void put_allocator(struct jg_json *json, const struct jg_allocator_use *use)
{
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "device", use->device);
    jg_json_number(json, "peak_allocated_bytes", use->peak_allocated_bytes);
    jg_json_number(json, "peak_reserved_bytes", use->peak_reserved_bytes);
    jg_json_number(json, "idle_cache_bytes", use->idle_cache_bytes);
    jg_json_number(json, "hidden_bytes", use->hidden_bytes);
    jg_json_close(json, '}');
}

void jg_json_gpus(struct jg_json *json, const struct jg_job *job, size_t most)
{
    jg_json_open(json, "gpus", '[');
    for (size_t i = 0; i < JG_ITEM_COUNT(&job->gpus, struct jg_gpu_use) && i < most; i++)
        put_gpu(json, &JG_ITEMS(&job->gpus, struct jg_gpu_use)[i]);
    jg_json_close(json, ']');
    jg_json_open(json, "allocators", '[');
    JG_EACH_ITEM (use, &job->details.allocators, const struct jg_allocator_use)
        put_allocator(json, use);
    jg_json_close(json, ']');
}

static void put_phase(struct jg_json *json, const struct jg_phase *phase)
{
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "name", jg_name_or_others(phase->name));
    jg_json_string(json, "parent", phase->parent ? jg_name_or_others(phase->parent->name) : NULL);
    jg_json_whole(json, "count", phase->calls);
    jg_json_exact(json, "wall_seconds", phase->seconds);
    jg_json_exact(json, "mean_seconds", phase->mean_seconds);
    jg_json_exact(json, "longest_seconds", phase->longest_seconds);
    jg_json_number(json, "cpu_seconds", phase->cpu_seconds);
    jg_json_number(json, "peak_memory_bytes", phase->peak_bytes);
    jg_json_number(json, "added_memory_bytes", phase->added_bytes);
    jg_json_number(json, "peak_gpu_memory_bytes", phase->gpu_peak_bytes);
    jg_json_number(json, "added_gpu_memory_bytes", phase->gpu_added_bytes);
    jg_json_metadata(json, "metadata", phase->metadata);
    jg_json_close(json, '}');
}

void jg_json_marks(struct jg_json *json, const struct jg_job *job)
{
    JG_AUTO_BUFFER functions = {0};
    jg_json_open(json, "phases", '[');
    JG_EACH_ITEM (phase, &job->phases, const struct jg_phase) {
        put_phase(json, phase);
        if (phase->is_function)
            jg_buffer_add(&functions, &phase, sizeof(const struct jg_phase *));
    }
    jg_json_close(json, ']');
    jg_phases_sort_by_time(&functions);
    jg_json_open(json, "functions", '[');
    JG_EACH_ITEM (function, &functions, const struct jg_phase *)
        put_phase(json, *function);
    jg_json_close(json, ']');
    jg_json_integer(json, "phase_calls_not_in_timeline", job->phase_sums.dropped_calls);
    jg_json_open(json, "gauges", '[');
    JG_EACH_ITEM (gauge, &job->details.gauges, const struct jg_own_gauge) {
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "name", gauge->name);
        jg_json_exact(json, "last", gauge->last);
        jg_json_exact(json, "min", gauge->low);
        jg_json_exact(json, "max", gauge->high);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

static void put_processes(struct jg_json *json, const char *key, const struct jg_buffer *processes)
{
    jg_json_open(json, key, '[');
    JG_EACH_ITEM (process, processes, const struct jg_process) {
        jg_json_open(json, NULL, '{');
        jg_json_name(json, "name", process->name);
        jg_json_integer(json, process->pid ? "pid" : "count",
                        process->pid ? process->pid : process->count);
        jg_json_number(json, "start_seconds", process->start_seconds);
        jg_json_number(json, "wall_seconds", process->end_seconds - process->start_seconds);
        jg_json_number(json, "cpu_seconds", process->cpu_seconds);
        jg_json_whole(json, "peak_memory_bytes", process->peak_bytes);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

void jg_json_processes(struct jg_json *json, const struct jg_job *job)
{
    put_processes(json, "processes", &job->details.processes);
    put_processes(json, "process_names", &job->process_names);
    jg_json_open(json, "last_largest_processes", '[');
    JG_EACH_ITEM (process, &job->details.last_largest, const struct jg_process) {
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "name", process->name);
        jg_json_integer(json, "pid", process->pid);
        jg_json_whole(json, "memory_bytes", process->peak_bytes);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

void jg_json_alerts(struct jg_json *json, const struct jg_job *job)
{
    jg_json_open(json, "alerts", '[');
    JG_EACH_ITEM (alert, &job->alerts, const struct jg_alert) {
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "name", alert->name);
        jg_json_string(json, "level", alert->level);
        jg_json_number(json, "at_seconds", jg_seconds(alert->time_us));
        jg_json_string(json, "message", alert->message);
        jg_json_name(json, "device", alert->device);
        jg_json_integer(json, "rank", alert->rank);
        jg_json_name(json, "actions", alert->actions);
        jg_json_place(json, "place", &job->code,
                      (struct jg_place){(jg_stack)alert->stack, alert->pid});
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

void jg_json_findings(struct jg_json *json, const struct jg_job *job)
{
    jg_json_open(json, "findings", '[');
    JG_EACH_ITEM (finding, &job->findings, const struct jg_finding) {
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "name", finding->name);
        jg_json_string(json, "message", finding->message);
        jg_json_open(json, "evidence", '[');
        for (int i = 0; i < finding->evidence_count; i++)
            jg_json_string(json, NULL, finding->evidence[i]);
        jg_json_close(json, ']');
        jg_json_string(json, "suggestion", finding->suggestion);
        jg_json_number(json, "start_seconds", finding->start_seconds);
        jg_json_number(json, "end_seconds", finding->end_seconds);
        jg_json_number(json, "cost_percent", finding->cost_percent);
        jg_json_open(json, "ranks", '[');
        JG_EACH_ITEM (rank, &finding->ranks, const int64_t)
            jg_json_integer(json, NULL, *rank);
        jg_json_close(json, ']');
        jg_json_name(json, "device", finding->device);
        jg_json_place(json, "place", &job->code, finding->place);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}
