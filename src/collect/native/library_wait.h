/* Finds a thread that waits inside MPI, NCCL or a GPU's driver, and whether it is still in the same
 * call. Such a thread may keep its core busy, and then only its stack tells it from one at work.
 *
 * While a library's code runs, the return addresses into it keep changing on the stack. Those of a
 * call that has ended lie still. A loop around the call changes its variables or its registers. */
#pragma once

#include "collect/native/unwind.h"

/* Zeroed, the thread is in no such wait. */
struct jg_library_wait {
    enum jg_wait_kind kind;
    struct jg_buffer frames; /* of struct jg_native_frame, as it was found; also without a wait */
    size_t caller;           /* the index of the frame that called the library */
    uint64_t callers_hash;
    uint64_t registers[JG_SAVED_REGISTERS]; /* of that frame */
    uint64_t highest_change;                /* the slot of a return address that has changed */
    bool is_call_in_doubt;  /* the caller's instruction does not show that it calls the library */
    uint16_t calm_readings; /* a bit for each of the last: nothing changed in it */
};

struct jg_native_thread {
    pid_t id;
    clockid_t clock;                         /* of its process */
    uint64_t stack_pointer, program_counter; /* if it sleeps in a system call; else 0 */
    bool naps; /* it has slept often since the last call, and done little in between */
    bool runs_python;
};

/* Returns whether the thread is still in the call in which it last was. It may take 0.1 s, for a
 * thread that waits for a core. */
bool jg_library_wait_follow(struct jg_library_wait *wait, const struct jg_unwinder *unwinder,
                            const struct jg_native_thread *thread);
/* Whether the code that put a thread to sleep is in a library whose name starts so. */
bool jg_sleeps_in(const struct jg_library_wait *wait, const struct jg_modules *modules,
                  const char *library);
void jg_library_wait_forget(struct jg_library_wait *wait);
