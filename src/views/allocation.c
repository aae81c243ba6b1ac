#include "views/allocation.h"

#include "base/clock.h"

void jg_view_allocation(struct jg_json *json, const struct jg_allocation *allocation)
{
    jg_json_open(json, "allocation", '{');
    jg_json_integer(json, "memory_bytes", allocation->memory_bytes);
    jg_json_number(json, "cpus", jg_real(allocation->centicores) / 100);
    jg_json_number(json, "seconds", jg_seconds(allocation->time_us));
    jg_json_name(json, "source",
                 allocation->memory_source[0] ? allocation->memory_source
                                              : allocation->cpus_source);
    jg_json_name(json, "cpus_source", allocation->cpus_source);
    jg_json_name(json, "seconds_source", allocation->time_source);
    jg_json_bool(json, "memory_is_enforced", allocation->memory_kind == JG_LIMIT_ENFORCED);
    jg_json_integer(json, "swap_bytes", allocation->swap_bytes);
    jg_json_number(json, "ends_at", jg_seconds(allocation->ends_unix_us));
    jg_json_name(json, "scheduler", allocation->scheduler);
    jg_json_name(json, "cgroup", allocation->cgroup);
    jg_json_integer(json, "rank", allocation->rank);
    jg_json_integer(json, "ranks", allocation->ranks);
    jg_json_integer(json, "local_rank", allocation->local_rank);
    jg_json_integer(json, "local_ranks", allocation->local_ranks);
    jg_json_close(json, '}');
}
