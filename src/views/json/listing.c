#include "views/json/listing.h"

#include "views/json/parts.h"
#include "views/listing/group_request.h"

static void put_text(struct jg_json *json, const char *key, const struct jg_runs *runs,
                     const struct jg_listed_run *run, enum jg_run_text which)
{
    jg_json_name(json, key, jg_run_text(runs, run, which));
}

static void put_values(struct jg_json *json, const struct jg_runs *runs,
                       const struct jg_listed_run *run, bool are_gauges)
{
    jg_json_open(json, are_gauges ? "last_gauges" : "labels", '{');
    for (size_t i = run->first_value; i < run->first_value + run->value_count; i++) {
        const struct jg_run_value *value = JG_ITEMS(&runs->values, struct jg_run_value) + i;
        const struct jg_run_key *key = JG_ITEMS(&runs->keys.items, struct jg_run_key) + value->key;
        if (key->is_gauge && are_gauges)
            jg_json_exact(json, key->name, value->number);
        else if (!key->is_gauge && !are_gauges)
            jg_json_string(json, key->name, runs->text.data + value->text);
    }
    jg_json_close(json, '}');
}

static void put_waste(struct jg_json *json, const struct jg_waste *waste)
{
    jg_json_open(json, "wasted", '{');
    jg_json_number(json, "core_hours", waste->core_hours);
    jg_json_number(json, "gpu_hours", waste->gpu_hours);
    jg_json_number(json, "gib_hours", waste->gib_hours);
    jg_json_close(json, '}');
}

static void put_efficiency(struct jg_json *json, double memory, double cpu, double gpu, double time)
{
    jg_json_open(json, "efficiency", '{');
    jg_json_number(json, "memory_percent", memory);
    jg_json_number(json, "cpu_percent", cpu);
    jg_json_number(json, "gpu_percent", gpu);
    jg_json_number(json, "time_percent", time);
    jg_json_close(json, '}');
}

static void put_allocation(struct jg_json *json, const struct jg_runs *runs,
                           const struct jg_listed_run *run)
{
    jg_json_open(json, "requested", '{');
    jg_json_whole(json, "memory_bytes", run->overview.given_bytes);
    jg_json_number(json, "cpus", run->overview.given_cores);
    jg_json_number(json, "seconds", run->overview.given_seconds);
    jg_json_close(json, '}');
    jg_json_open(json, "allocation", '{');
    put_text(json, "account", runs, run, JG_RUN_ACCOUNT);
    put_text(json, "partition", runs, run, JG_RUN_PARTITION);
    put_text(json, "array_id", runs, run, JG_RUN_ARRAY);
    jg_json_whole(json, "array_index", run->array_index);
    jg_json_close(json, '}');
}

static void put_use(struct jg_json *json, const struct jg_overview *overview)
{
    jg_json_number(json, "started_at", overview->started_at);
    jg_json_number(json, "wall_seconds", overview->wall_seconds);
    jg_json_number(json, "run_seconds", overview->run_seconds);
    jg_json_open(json, "outcome", '{');
    jg_json_string(json, "kind", jg_outcome_names[overview->outcome]);
    jg_json_whole(json, "exit_code", overview->exit_code);
    jg_json_whole(json, "signal", overview->signal);
    jg_json_close(json, '}');
    jg_json_open(json, "cpu", '{');
    jg_json_number(json, "seconds", overview->cpu_seconds);
    jg_json_number(json, "mean_cores", overview->mean_cores);
    jg_json_close(json, '}');
    jg_json_open(json, "memory", '{');
    jg_json_whole(json, "peak_bytes", overview->peak_bytes);
    jg_json_close(json, '}');
    jg_json_open(json, "gpu", '{');
    jg_json_whole(json, "count", overview->gpus);
    jg_json_whole(json, "peak_memory_bytes", overview->gpu_bytes);
    jg_json_close(json, '}');
    jg_json_name(json, "finding", overview->finding);
}

void jg_json_run(struct jg_json *json, const struct jg_runs *runs, const struct jg_listed_run *run)
{
    const struct jg_overview *overview = &run->overview;
    struct jg_buffer command = jg_run_command_of(runs, run);
    jg_json_open(json, NULL, '{');
    jg_json_strings(json, "command", &command);
    put_text(json, "name", runs, run, JG_RUN_NAME);
    put_values(json, runs, run, false);
    put_text(json, "job_id", runs, run, JG_RUN_JOB);
    put_text(json, "user", runs, run, JG_RUN_USER);
    put_use(json, overview);
    put_values(json, runs, run, true);
    put_allocation(json, runs, run);
    put_efficiency(json, jg_memory_percent(overview), jg_cpu_percent(overview),
                   overview->gpu_percent, overview->time_percent);
    put_waste(json, &run->waste);
    jg_json_open(json, "advice", '{');
    struct jg_advice none = jg_advice_unknown();
    none.is_lower_bound = true;
    jg_json_advice(json, overview->advice.withheld ? &none : &overview->advice);
    jg_json_close(json, '}');
    jg_json_open(json, "host", '{');
    put_text(json, "name", runs, run, JG_RUN_HOST);
    jg_json_close(json, '}');
    jg_json_open(json, "recording", '{');
    put_text(json, "path", runs, run, JG_RUN_PATH);
    put_text(json, "id", runs, run, JG_RUN_ID);
    jg_json_whole(json, "ranks", overview->ranks);
    jg_json_whole(json, "missing_ranks", overview->missing_ranks);
    jg_json_bool(json, "nested", run->is_nested);
    jg_json_bool(json, "damaged", overview->is_damaged);
    jg_json_close(json, '}');
    jg_json_close(json, '}');
}

static void put_range(struct jg_json *json, const char *key, struct jg_range range)
{
    jg_json_open(json, key, '{');
    jg_json_number(json, "min", range.low);
    jg_json_number(json, "median", range.median);
    jg_json_number(json, "max", range.high);
    jg_json_close(json, '}');
}

/* Leaves the object open. */
static void begin_advice(struct jg_json *json, const char *key, const struct jg_runs *runs,
                         const struct jg_run_group *group, const struct jg_advice *advice)
{
    JG_AUTO_BUFFER line = {0};
    jg_describe_group_request(&line, runs, group, advice);
    jg_json_open(json, key, '{');
    jg_json_advice(json, advice);
    jg_json_name(json, "line", jg_buffer_text(&line));
}

static void put_outliers(struct jg_json *json, const struct jg_runs *runs,
                         const struct jg_run_group *group)
{
    jg_json_open(json, "outliers", '[');
    JG_EACH_MEMBER_OF (member, group) {
        if (!jg_is_outlier(member))
            continue;
        jg_json_open(json, NULL, '{');
        put_text(json, "path", runs, member->run, JG_RUN_PATH);
        put_text(json, "job_id", runs, member->run, JG_RUN_JOB);
        jg_json_whole(json, "array_index", member->run->array_index);
        put_values(json, runs, member->run, false);
        jg_json_whole(json, "peak_memory_bytes", member->run->overview.peak_bytes);
        jg_json_number(json, "run_seconds", member->run->overview.run_seconds);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
    if (group->outlier_count == 0) {
        jg_json_string(json, "advice_without_outliers", NULL);
        return;
    }
    begin_advice(json, "advice_without_outliers", runs, group, &group->advice_for_rest);
    jg_json_close(json, '}');
}

void jg_json_group(struct jg_json *json, struct jg_listing *listing,
                   const struct jg_run_group *group)
{
    const struct jg_runs *runs = listing->runs;
    jg_json_open(json, NULL, '{');
    jg_json_name(json, "group", group->key);
    jg_json_whole(json, "count", group->count);
    jg_json_whole(json, "failed", group->failed);
    jg_json_whole(json, "running", group->running);
    jg_json_open(json, "spread", '{');
    put_range(json, "peak_memory_bytes", group->memory);
    put_range(json, "run_seconds", group->seconds);
    put_range(json, "mean_cores", group->cores);
    jg_json_close(json, '}');
    put_efficiency(json, group->memory_percent, group->cpu_percent, group->gpu_percent.median,
                   group->time_percent);
    put_waste(json, &group->waste);
    JG_AUTO_BUFFER notes = {0};
    jg_list_group_notes(&notes, listing, group);
    begin_advice(json, "advice", runs, group, &group->advice);
    jg_json_strings(json, "notes", &notes);
    jg_json_close(json, '}');
    put_outliers(json, runs, group);
    jg_json_close(json, '}');
}
