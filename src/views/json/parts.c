#include "views/json/parts.h"

#include "base/text.h"
#include "recording/labels.h"

void jg_json_whole(struct jg_json *json, const char *key, double value)
{
    jg_json_integer(json, key, value >= 0 && value < 0x1p62 ? (int64_t)(value + 0.5) : JG_UNKNOWN);
}

void jg_json_limits(struct jg_json *json, const struct jg_limits *limits)
{
    jg_json_whole(json, "memory_bytes", limits->memory_bytes);
    jg_json_number(json, "cpus", limits->cores);
    jg_json_number(json, "seconds", limits->seconds);
    jg_json_name(json, "source",
                 limits->memory_source[0] ? limits->memory_source : limits->cores_source);
    jg_json_name(json, "cpus_source", limits->cores_source);
    jg_json_name(json, "seconds_source", limits->time_source);
    jg_json_bool(json, "memory_is_enforced", limits->memory_kind == JG_LIMIT_ENFORCED);
    jg_json_whole(json, "swap_bytes", limits->swap_bytes);
    jg_json_number(json, "ends_at", limits->ends_at);
}

void jg_json_allocation(struct jg_json *json, const struct jg_allocation *allocation,
                        const struct jg_limits *limits)
{
    struct jg_limits own = jg_limits_of_allocation(allocation);
    jg_json_open(json, "allocation", '{');
    jg_json_limits(json, limits ? limits : &own);
    jg_json_name(json, "scheduler", allocation->scheduler);
    jg_json_name(json, "user", allocation->user);
    jg_json_name(json, "account", allocation->account);
    jg_json_name(json, "partition", allocation->partition);
    jg_json_name(json, "job_name", allocation->job_name);
    jg_json_name(json, "array_id", allocation->array_id);
    jg_json_integer(json, "array_index", allocation->array_index);
    jg_json_integer(json, "restarts", allocation->restarts);
    jg_json_integer(json, "nodes", allocation->nodes);
    jg_json_integer(json, "node_tasks", allocation->node_tasks);
    jg_json_integer(json, "node_gpus", allocation->node_gpus);
    jg_json_name(json, "launch", allocation->launch);
    jg_json_name(json, "cgroup", allocation->cgroup);
    jg_json_integer(json, "rank", allocation->rank);
    jg_json_integer(json, "ranks", allocation->ranks);
    jg_json_integer(json, "local_rank", allocation->local_rank);
    jg_json_integer(json, "local_ranks", allocation->local_ranks);
    jg_json_close(json, '}');
}

void jg_json_gpu_identity(struct jg_json *json, const struct jg_gpu_record *record,
                          double total_bytes)
{
    jg_json_name(json, "device", record->device);
    jg_json_name(json, "uuid", record->uuid);
    jg_json_name(json, "name", record->name);
    jg_json_name(json, "vendor", record->vendor);
    jg_json_name(json, "driver", record->driver);
    jg_json_name(json, "precise_source", record->counters);
    jg_json_bool(json, "unified_memory", record->is_unified == 1);
    jg_json_number(json, "total_memory_bytes", total_bytes);
}

void jg_json_metadata(struct jg_json *json, const char *key, const char *metadata)
{
    static const char separator[] = {JG_METADATA_SEPARATOR, '\0'};
    if (!metadata) {
        jg_json_string(json, key, NULL);
        return;
    }
    char copy[JG_PHASE_METADATA_BYTES];
    jg_text_copy(copy, sizeof copy, metadata);
    jg_json_open(json, key, '{');
    for (char *rest = copy, *name, *value;
         (name = strsep(&rest, separator)) && (value = strsep(&rest, separator)) && *value;)
        (*value == JG_METADATA_LITERAL ? jg_json_literal : jg_json_string)(json, name, value + 1);
    jg_json_close(json, '}');
}

void jg_json_labels(struct jg_json *json, const struct jg_buffer *pairs)
{
    jg_json_open(json, "labels", '{');
    JG_EACH_STRING (pair, pairs) {
        char key[JG_LONGEST_LABEL_KEY + 1];
        size_t length = strcspn(pair, "=");
        jg_text_copy(key, length + 1, pair);
        jg_json_string(json, key, pair + length + 1);
    }
    jg_json_close(json, '}');
}

void jg_json_advice(struct jg_json *json, const struct jg_advice *advice)
{
    jg_json_whole(json, "memory_bytes", advice->memory_bytes);
    jg_json_whole(json, "cpus", advice->cpus);
    jg_json_whole(json, "seconds", advice->seconds);
    jg_json_whole(json, "plain_memory_bytes", advice->plain_memory_bytes);
    jg_json_whole(json, "tasks", advice->tasks);
    jg_json_whole(json, "nodes", advice->nodes);
    jg_json_whole(json, "gpus", advice->gpus);
    jg_json_whole(json, "gpu_memory_bytes", advice->gpu_memory_bytes);
    jg_json_bool(json, "lower_bound", advice->is_lower_bound);
}
