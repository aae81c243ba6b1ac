/* Which program a command runs, so that runs without a name can be grouped. */
#pragma once

#include "base/buffer.h"

enum {
    JG_PROGRAM_BYTES = 128
};

/* "train.py" for `env SEED=1 python -u src/train.py`, and "sim" for `sh -c './sim 3'`. Each of the
 * command's words is followed by a NUL. Returns where in the command the path of that begins. */
const char *jg_program_of(char program[JG_PROGRAM_BYTES], const struct jg_buffer *command);
