/* What the stack reader needs to know of each version's instructions. */
#pragma once

#include <stdint.h>

enum jg_instruction {
    JG_OTHER_INSTRUCTION,
    JG_RETURNS,
    JG_CALLS,
    JG_ITERATES, /* over a value that may be a generator */
    JG_RESUMES,  /* a generator or a coroutine */
};

enum jg_instruction jg_python_instruction(int minor, uint8_t opcode);
