/* The stack of an exception or a crash that the job reported. */
#pragma once

#include "recording/phases.h"

/* From its frames; or from its traceback, which is all that release 1.0 recorded. 0 if neither
 * tells for sure. */
jg_stack jg_stack_of_failure(struct jg_stack_table *table, const struct jg_failure *failure);
