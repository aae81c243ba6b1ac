/* The options that several commands share: memory and time limits, GPUs and the interval. */
#pragma once

#include "collect/allocation/allocation.h"
#include "collect/collector.h"
#include "options/command.h"

extern const struct jg_option jg_memory_limit_option, jg_time_limit_option, jg_gpus_option,
    jg_no_counters_option;

int jg_read_given_limits(const struct jg_arguments *arguments, struct jg_given_limits *limits,
                         struct jg_error *error);
int jg_read_gpu_options(const struct jg_arguments *arguments, struct jg_gpu_options *options,
                        struct jg_error *error);
/* Leaves `interval_us` as it is if the option was not given. */
int jg_read_interval(const struct jg_arguments *arguments, const struct jg_option *option,
                     int64_t *interval_us, struct jg_error *error);
