#include "collect/stacks/opcodes.h"

#include "base/error.h"
#include "collect/stacks/layout.h"

enum {
    OPCODES = 256,
    R = JG_RETURNS, /* RETURN_VALUE and RETURN_CONST */
    C = JG_CALLS,   /* CALL and PRECALL in all their forms */
    /* FOR_ITER, UNPACK_SEQUENCE and CONTAINS_OP, but for their forms for containers; UNPACK_EX,
     * LIST_EXTEND and SET_UPDATE */
    I = JG_ITERATES,
    G = JG_RESUMES, /* YIELD_FROM, SEND, SEND_GEN and FOR_ITER_GEN */
};

/* From dis._all_opmap. */
static const uint8_t instructions[][OPCODES] = {
    /* 3.9 */
    {[83] = R,
     [131] = C,
     [141 ... 142] = C,
     [161] = C,
     [72] = G,
     [92 ... 94] = I,
     [118] = I,
     [162 ... 163] = I},
    /* 3.10 */
    {[83] = R,
     [131] = C,
     [141 ... 142] = C,
     [161] = C,
     [72] = G,
     [92 ... 94] = I,
     [118] = I,
     [162 ... 163] = I},
    /* 3.11 */
    {[83] = R,
     [22 ... 24] = C,
     [64 ... 67] = C,
     [72 ... 73] = C,
     [76 ... 81] = C,
     [113] = C,
     [121] = C,
     [127] = C,
     [141 ... 143] = C,
     [166] = C,
     [171] = C,
     [92 ... 94] = I,
     [118] = I,
     [123] = G,
     [162 ... 163] = I,
     [177] = I},
    /* 3.12 */
    {[83] = R,
     [121] = R,
     [23 ... 24] = C,
     [28 ... 29] = C,
     [34] = C,
     [38 ... 48] = C,
     [56] = C,
     [142] = C,
     [171] = C,
     [241] = C,
     [244] = C,
     [65] = G,
     [92 ... 94] = I,
     [118] = I,
     [123] = G,
     [162 ... 163] = I,
     [168] = G,
     [248] = I},
    /* 3.13 */
    {[36] = R,
     [103] = R,
     [53 ... 54] = C,
     [57] = C,
     [162 ... 181] = C,
     [244 ... 246] = C,
     [59] = I,
     [72] = I,
     [81] = I,
     [104] = G,
     [107] = I,
     [116 ... 117] = I,
     [187] = G,
     [208] = G,
     [243] = I},
    /* 3.14 */
    {[35] = R,
     [4] = C,
     [52] = C,
     [55] = C,
     [143 ... 165] = C,
     [250 ... 252] = C,
     [57] = I,
     [70] = I,
     [79] = I,
     [106] = G,
     [109] = I,
     [118 ... 119] = I,
     [171] = G,
     [197] = G,
     [237] = I},
};
_Static_assert(JG_COUNT(instructions) == JG_NEWEST_PYTHON - JG_OLDEST_PYTHON + 1,
               "a version has no row");

enum jg_instruction jg_python_instruction(int minor, uint8_t opcode)
{
    return instructions[minor - JG_OLDEST_PYTHON][opcode];
}
