#include "cli/limits.h"

#include <strings.h>

#include "base/units.h"
#include "collect/gpu/choice.h"
#include "recorder/pace.h"

#define LONGEST_INTERVAL_US (24 * 3600 * JG_SECOND)

const struct jg_option jg_memory_limit_option = {"memory-limit", 0, "SIZE",
                                                 "The memory limit, if it cannot be found: 16G"};
const struct jg_option jg_time_limit_option = {"time-limit", 0, "TIME",
                                               "The time limit, from now: 1.5h, 01:30:00"};

const struct jg_option jg_gpus_option = {"gpus", 0, "LIST",
                                         "The GPUs to watch: all, none, or numbers and UUIDs\n"
                                         "as nvidia-smi shows them. By default the job's"};
const struct jg_option jg_no_counters_option = {"no-gpu-counters", 0, NULL,
                                                "Leave out SM occupancy and the like, so that a\n"
                                                "profiler has the counters to itself"};

int jg_read_gpu_wishes(const struct jg_arguments *arguments, struct jg_gpu_wishes *wishes,
                       struct jg_error *error)
{
    *wishes = (struct jg_gpu_wishes){jg_arguments_get(arguments, &jg_gpus_option),
                                     jg_arguments_get(arguments, &jg_no_counters_option) != NULL};
    return wishes->list && strcasecmp(wishes->list, "none") != 0
               ? jg_gpus_check_list(wishes->list, error)
               : 0;
}

int jg_read_given_limits(const struct jg_arguments *arguments, struct jg_given_limits *limits,
                         struct jg_error *error)
{
    *limits = (struct jg_given_limits){JG_UNKNOWN, JG_UNKNOWN};
    struct jg_error cause;
    const char *text = jg_arguments_get(arguments, &jg_memory_limit_option);
    if (text && jg_parse_size(text, &limits->memory_bytes, &cause) < 0)
        return jg_refuse(error, "--memory-limit: %.400s", cause.text);
    if (text && limits->memory_bytes < JG_MIB)
        return jg_refuse(
            error, "--memory-limit %.60s is under 1 MiB: add a unit, as in 512M or 16G", text);
    text = jg_arguments_get(arguments, &jg_time_limit_option);
    if (text && jg_parse_duration(text, &limits->time_us, &cause) < 0)
        return jg_refuse(error, "--time-limit: %.400s", cause.text);
    return text && limits->time_us <= 0 ? jg_refuse(error, "--time-limit must be above 0") : 0;
}

int jg_read_interval(const struct jg_arguments *arguments, const struct jg_option *option,
                     int64_t *interval_us, struct jg_error *error)
{
    struct jg_error cause;
    const char *text = jg_arguments_get(arguments, option);
    if (text && jg_parse_duration(text, interval_us, &cause) < 0)
        return jg_refuse(error, "--interval: %.400s", cause.text);
    if (text && (*interval_us < JG_SHORTEST_INTERVAL_US || *interval_us > LONGEST_INTERVAL_US))
        return jg_refuse(error, "--interval must be from 0.01 seconds (10ms) to 24h, not '%.60s'",
                         text);
    return 0;
}
