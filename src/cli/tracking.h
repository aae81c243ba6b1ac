/* Turns the options that `run`, `attach` and `record` share into the recorder's settings. */
#pragma once

#include "cli/limits.h"
#include "recorder/settings.h"

extern const struct jg_option jg_output_option, jg_overwrite_option, jg_interval_option,
    jg_quiet_option, jg_on_option, jg_threshold_option, jg_push_option, jg_no_stacks_option,
    jg_name_option, jg_label_option;
#define JG_TRACKING_OPTIONS                                                                      \
    &jg_output_option, &jg_name_option, &jg_label_option, &jg_interval_option, &jg_quiet_option, \
        &jg_overwrite_option, &jg_on_option, &jg_threshold_option, &jg_memory_limit_option,      \
        &jg_time_limit_option, &jg_gpus_option, &jg_no_counters_option, &jg_no_stacks_option,    \
        &jg_push_option

int jg_tracking_settings(const struct jg_arguments *arguments, struct jg_settings *settings,
                         struct jg_error *error);
