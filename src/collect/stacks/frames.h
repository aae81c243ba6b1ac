/* One frame of a Python stack: what it holds, and whether its call is still under way.
 *
 * A frame stays in memory after its call has ended, and the next call may overwrite any part. */
#pragma once

#include "collect/stacks/objects.h"

struct jg_python_frame {
    uint64_t address, caller, code;
    uint64_t function; /* until 3.10, its generator or 0 */
    uint64_t position;
    int32_t bytecode_index;
    bool is_live;      /* as far as the frame itself tells */
    bool is_entry;     /* from 3.12: no code, but a mark where C has called Python */
    bool is_generator; /* from 3.11 it lies in its generator, and not on the thread's stack */
    bool is_paused;    /* 3.10: it starts, returns or unwinds, and may yet call a hook or __del__ */
    bool may_be_root;
    bool is_handed_over; /* 3.11 to 3.13: to a callee, or to its caller for good */
    bool is_guess;       /* a caller whose call left no sign */
    bool is_one_of_many; /* a caller that fitted as well at other instructions */
    bool has_no_line;    /* a guess that is worth nothing */
    bool is_older;       /* than the copy of its page that `remote` holds */
};

/* From the pages that `remote` holds, or else as it is now. It is not live if it cannot be read. */
struct jg_python_frame jg_frame_read(const struct jg_python_layout *layout,
                                     struct jg_remote *remote, uint64_t address);
/* As it is now, which leaves those pages as they are. */
struct jg_python_frame jg_frame_peek(const struct jg_python_layout *layout,
                                     struct jg_remote *remote, uint64_t address);
/* So that the next jg_frame_read() sees it anew. */
void jg_frame_forget(struct jg_remote *remote, uint64_t address);

/* Whether a later reading is live, with the same code and caller. */
bool jg_frame_is_same_call(const struct jg_python_frame *frame,
                           const struct jg_python_frame *later);
bool jg_frame_is_same_instruction(const struct jg_python_frame *frame,
                                  const struct jg_python_frame *later);
/* The offset of its instruction in bytes, negative before the first. False if outside the code. */
bool jg_frame_find_offset(const struct jg_python_layout *layout, struct jg_remote *remote,
                          const struct jg_python_frame *frame, const struct jg_python_code *code,
                          int64_t *offset);

/* Whether it is live, in a code object, and not paused or at a return. It never leaves `remote`
 * failed. */
bool jg_frame_is_under_way(struct jg_interpreter *interpreter, struct jg_remote *remote,
                           const struct jg_python_frame *frame);
