#include "views/export/families.h"

#include <stdio.h>

#include "base/text.h"

static const struct jg_family fixed[JG_FIXED_FAMILIES] = {
    [JG_FAMILY_INFO] = {"jobgauge_recording_info",
                        .help = "Always 1. The labels describe the recording"},
    [JG_FAMILY_STATE] = {"jobgauge_state",
                         .help = "Always 1. The label `state` is running, or how the job ended"},
    [JG_FAMILY_STARTED] = {"jobgauge_start_time_seconds",
                           .help = "When the job started, as Unix time"},
    [JG_FAMILY_SAMPLED] = {"jobgauge_last_sample_timestamp_seconds",
                           .help = "When the job was last sampled, as Unix time"},
    [JG_FAMILY_DEADLINE] = {"jobgauge_deadline_timestamp_seconds",
                            .help = "When the job's time limit ends, as Unix time"},
    [JG_FAMILY_CORES] = {"jobgauge_allocation_cpu_cores",
                         .help = "The cores that the job was given"},
    [JG_FAMILY_GPU_INFO] = {"jobgauge_gpu_info",
                            .help = "Always 1. The labels describe one of the job's GPUs"},
    [JG_FAMILY_ALERT] = {"jobgauge_alert_timestamp_seconds",
                         .help = "When the recorder last raised this alert, as Unix time"},
    [JG_FAMILY_PHASE_SECONDS] = {"jobgauge_phase_seconds_total", .help = "Time spent in a phase",
                                 .is_counter = true},
    [JG_FAMILY_PHASE_CALLS] = {"jobgauge_phase_calls_total", .help = "Calls of a phase",
                               .is_counter = true},
    [JG_FAMILY_OWN_GAUGE] = {"jobgauge_custom_value", .help = "A gauge that the job sets",
                             .factor = 1},
};

/* Where the table's name is too terse, or the metric too minor. */
static const struct exception {
    const char *stem;
    bool is_left_out;
} exceptions[JG_METRIC_COUNT] = {
    [JG_MEMORY_POSSIBLE_PEAK] = {.is_left_out = true},
    [JG_GPU_MAIN_MEMORY] = {.is_left_out = true},
    [JG_GPU_DESCENDANTS_MEMORY] = {.is_left_out = true},
    [JG_GPU_THROTTLE_REASONS] = {.is_left_out = true},
    [JG_MEMORY_TOTAL] = {.stem = "memory_capacity"},
    [JG_GPU_JOB_UTIL] = {.stem = "job_utilization"},
    [JG_GPU_UTIL] = {.stem = "utilization"},
    [JG_GPU_MEMORY_UTIL] = {.stem = "memory_utilization"},
    [JG_GPU_TEMPERATURE] = {.stem = "temperature"},
    [JG_GPU_MEMORY_TEMPERATURE] = {.stem = "memory_temperature"},
    [JG_GPU_MEMORY_CLOCK] = {.stem = "memory_clock"},
};

static const struct {
    const char *unit, *suffix;
    const char *redundant_end; /* by the end of a metric's name */
    double factor;
} units[] = {
    {"bytes", "_bytes", "", 1},    {"seconds", "_seconds", "_time", 1},
    {"fraction", "_ratio", "", 1}, {"W", "_watts", "", 1},
    {"J", "_joules", "", 1},       {"C", "_celsius", "", 1},
    {"MHz", "_hertz", "", 1e6},    {"B/s", "_bytes_per_second", "_bytes", 1},
};

static void derive(struct jg_family *family, enum jg_scope scope, enum jg_metric metric)
{
    const struct jg_metric_info *info = &jg_metrics[metric];
    const struct exception *exception = &exceptions[metric];
    family->help = info->help;
    if (scope == JG_GPU && metric == JG_MEMORY)
        family->help = "Memory in use on the device";
    family->is_counter = info->kind == JG_COUNTER && !info->is_peak;
    family->factor = 1;

    const char *stem = exception->stem ? exception->stem : info->name, *suffix = "";
    stem += jg_text_starts(stem, "gpu_") ? strlen("gpu_") : 0;
    size_t length = strlen(stem);
    for (size_t i = 0; i < JG_COUNT(units); i++) {
        if (strcmp(units[i].unit, info->unit->name) != 0)
            continue;
        suffix = units[i].suffix;
        family->factor = units[i].factor;
        length -= jg_text_ends(stem, units[i].redundant_end) ? strlen(units[i].redundant_end) : 0;
    }
    snprintf(family->name, sizeof family->name, "jobgauge_%s%s%.*s%s%s",
             scope == JG_TREE ? "" : jg_scope_names[scope], scope == JG_TREE ? "" : "_",
             (int)length, stem, suffix, family->is_counter ? "_total" : "");
}

int jg_family_of(const struct jg_series *series)
{
    if (series->scope == JG_OWN_GAUGE)
        return JG_FAMILY_OWN_GAUGE;
    if (series->metric == JG_METRIC_COUNT || exceptions[series->metric].is_left_out ||
        series->scope == JG_MAIN || series->scope == JG_DESCENDANTS)
        return -1;
    /* Other accelerators, such as tpu0, are known only through a framework. */
    int scope = series->scope == JG_SCOPE_COUNT ? JG_GPU : (int)series->scope;
    return JG_FIXED_FAMILIES + scope * JG_METRIC_COUNT + (int)series->metric;
}

const struct jg_family *jg_family(int number)
{
    static struct jg_family derived[JG_FAMILY_COUNT - JG_FIXED_FAMILIES];
    if (number < JG_FIXED_FAMILIES)
        return &fixed[number];
    number -= JG_FIXED_FAMILIES;
    if (!derived[number].help)
        derive(&derived[number], (enum jg_scope)(number / JG_METRIC_COUNT),
               (enum jg_metric)(number % JG_METRIC_COUNT));
    return &derived[number];
}
