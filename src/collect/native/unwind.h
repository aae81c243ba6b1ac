/* Follows the calls in a copy of a thread's native stack, on x86-64. The thread is not stopped, so
 * its registers are unknown unless it sleeps in a system call. */
#pragma once

#include "base/map.h"
#include "collect/native/frame_rules.h"
#include "collect/native/modules.h"

/* Zeroed, it is empty. */
struct jg_stack_copy {
    uint64_t start;
    struct jg_buffer bytes;
};

/* False if not all of it could be read. */
bool jg_stack_copy_read(struct jg_stack_copy *copy, int memory_fd, uint64_t start, uint64_t end);
/* 0 for a place outside the copy. */
uint64_t jg_stack_copy_word(const struct jg_stack_copy *copy, uint64_t slot);

static inline uint64_t jg_stack_copy_end(const struct jg_stack_copy *copy)
{
    return copy->start + copy->bytes.size;
}

struct jg_native_frame {
    uint64_t address;                      /* at which it will go on */
    uint64_t slot;                         /* that holds this address, just below the frame */
    uint64_t saved_at[JG_SAVED_REGISTERS]; /* where it keeps its caller's registers; or 0 */
};

struct jg_unwinder {
    const struct jg_modules *modules;
    int memory_fd;
    struct jg_map *rules; /* kept from one stack to the next, and from one process to the next */
};

/* Replaces `frames` with the struct jg_native_frame from one outwards. Returns whether they lead to
 * the start of the thread, as those of a call that has ended seldom do. */
bool jg_unwind(const struct jg_unwinder *unwinder, const struct jg_stack_copy *copy,
               struct jg_native_frame first, struct jg_buffer *frames);
/* Whether a call instruction ends at this address. Sets `*target` to the function that it calls,
 * beyond any stub of the dynamic linker, or to 0 if the call goes through a register. */
bool jg_follows_call(const struct jg_unwinder *unwinder, uint64_t address, uint64_t *target);
