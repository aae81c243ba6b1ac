#include "cli/limits.h"

#include <strings.h>

#include "base/units.h"
#include "collect/gpu/choice.h"
#include "recorder/pace.h"

#define LONGEST_INTERVAL_US (24 * 3600 * JG_SECOND)

const struct jg_option jg_memory_limit_option = {"memory-limit", 0, "SIZE",
                                                 "The memory limit, if jobgauge finds none: 16G"};
const struct jg_option jg_time_limit_option = {"time-limit", 0, "TIME",
                                               "The time limit, from now: 1.5h, 01:30:00"};

const struct jg_option jg_gpus_option = {"gpus", 0, "LIST",
                                         "The GPUs to watch: all, none, or numbers and UUIDs\n"
                                         "as nvidia-smi shows them. By default the job's"};
const struct jg_option jg_no_counters_option = {"no-gpu-counters", 0, NULL,
                                                "Leave out SM occupancy and the like, so that a\n"
                                                "profiler has the counters to itself"};

int jg_read_gpu_options(const struct jg_arguments *arguments, struct jg_gpu_options *options,
                        struct jg_error *error)
{
    *options = (struct jg_gpu_options){jg_arguments_get(arguments, &jg_gpus_option),
                                       jg_arguments_get(arguments, &jg_no_counters_option) != NULL};
    return options->list && strcasecmp(options->list, "none") != 0
               ? jg_gpus_check_list(options->list, error)
               : 0;
}

int jg_read_given_limits(const struct jg_arguments *arguments, struct jg_given_limits *limits,
                         struct jg_error *error)
{
    *limits = (struct jg_given_limits){JG_UNKNOWN, JG_UNKNOWN};
    if (jg_arguments_read(arguments, &jg_memory_limit_option, jg_parse_size, &limits->memory_bytes,
                          error) < 0 ||
        jg_arguments_read(arguments, &jg_time_limit_option, jg_parse_duration, &limits->time_us,
                          error) < 0)
        return -error->code;
    if (jg_or(limits->memory_bytes, JG_MIB) < JG_MIB)
        return jg_refuse(error,
                         "--memory-limit %.60s is under 1 MiB: add a unit, as in 512M or 16G",
                         jg_arguments_get(arguments, &jg_memory_limit_option));
    return jg_or(limits->time_us, 1) <= 0 ? jg_refuse(error, "--time-limit must be above 0") : 0;
}

int jg_read_interval(const struct jg_arguments *arguments, const struct jg_option *option,
                     int64_t *interval_us, struct jg_error *error)
{
    const char *text = jg_arguments_get(arguments, option);
    if (jg_arguments_read(arguments, option, jg_parse_duration, interval_us, error) < 0)
        return -error->code;
    if (text && (*interval_us < JG_SHORTEST_INTERVAL_US || *interval_us > LONGEST_INTERVAL_US))
        return jg_refuse(error, "--interval must be from 0.01 seconds (10ms) to 24h, not '%.60s'",
                         text);
    return 0;
}
