/* One visit of the stacks' thread to a readable process: its size, its stacks, and which of them
 * is making it grow. */
#pragma once

#include "recorder/stacks/shared.h"

/* Adds to the round. False if the process no longer runs this interpreter. Call without the lock.
 */
bool jg_visit(struct jg_stack_reader *reader, struct jg_python_process *process,
              struct jg_round *round);
