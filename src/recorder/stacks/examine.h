/* Takes a process from being new to being readable, or finds that it cannot be read. */
#pragma once

#include "recorder/stacks/shared.h"

/* Goes as far as it can now, and returns the stage reached. Call it without the lock. */
enum jg_process_stage jg_examine(struct jg_stack_reader *reader, struct jg_python_process *process,
                                 enum jg_process_stage stage);
