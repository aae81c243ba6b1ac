/* What a caller's instruction and values say of whether it is in the call that made a frame. */
#pragma once

#include "collect/stacks/frames.h"

/* From the weakest. A call by way of C code may leave none. */
enum jg_sign {
    JG_NO_SIGN,
    /* It iterates, perhaps over a wrapper of the generator. Or it holds the function's first
     * argument, as for an operator. */
    JG_HINT,
    /* It holds the generator, but perhaps for a loop around this call, or around this loop. */
    JG_HOLDS_AT_CALL,
    JG_HOLDS_AT_LOOP,
    /* It calls and holds the function or its class, or it resumes and holds the generator. */
    JG_PROOF,
};

struct jg_call_sign {
    enum jg_sign kind;
    /* The value under a generator that it holds. It stays the same all through a loop over it. */
    uint64_t beneath;
};

/* `caller` is under way. It never leaves `remote` failed. */
struct jg_call_sign jg_find_sign(struct jg_interpreter *interpreter, struct jg_remote *remote,
                                 const struct jg_python_frame *caller,
                                 const struct jg_python_frame *callee);
