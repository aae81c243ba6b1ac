/* The rule of each finding. To add one, declare it here and give it a row in findings.c. */
#pragma once

#include "analysis/findings/rule_input.h"

/* Returns whether the job has the problem, and if so fills in `finding`, which comes with its name
 * and device. */
typedef bool jg_rule(const struct jg_rule_input *input, struct jg_finding *finding);

jg_rule jg_find_data_wait;
jg_rule jg_find_gpu_starved, jg_find_gpu_unused, jg_find_low_occupancy, jg_find_gpu_throttled,
    jg_find_cores_unused, jg_find_oversubscription, jg_find_cpu_throttled, jg_find_io_wait,
    jg_find_thrashing, jg_find_leak, jg_find_gpu_leak, jg_find_copy_on_write, jg_find_fragmentation,
    jg_find_hidden_memory;
