/* What the names of a Python thread's functions say that it is for. A heartbeat and a slow worker
 * both sleep, wake and write a line, so where the job's waits do not tell them apart, these do. */
#pragma once

#include "recording/stack_table.h"

enum jg_purpose {
    JG_PURPOSE_UNKNOWN,
    JG_PURPOSE_WORK,
    JG_PURPOSE_HEARTBEAT,
};

enum jg_purpose jg_purpose_of(const struct jg_stack_table *table, jg_stack stack);
