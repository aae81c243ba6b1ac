/* Which program a command runs, so that runs without a name can be grouped. */
#pragma once

#include "base/buffer.h"

enum {
    JG_PROGRAM_BYTES = 128
};

/* "python train.py" for `/usr/bin/python -u src/train.py --lr 0.1`. Each of the command's words is
 * followed by a NUL. Returns the word that names the script or module, or else NULL. */
const char *jg_program_of(char program[JG_PROGRAM_BYTES], const struct jg_buffer *command);
