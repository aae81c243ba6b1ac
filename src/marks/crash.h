/* Tells the recorders of a fatal signal in this process, which then dies as it would have. */
#pragma once

#include <stdbool.h>

enum {
    JG_CRASH_DUMP_FD = 1
};

/* Takes SIGSEGV, SIGBUS, SIGILL, SIGFPE and SIGABRT where they have their default action, or with
 * `covers_handlers` where they have a handler, which must be one that ends the process.
 *
 * `dump(argument)` writes the calling thread's stack to JG_CRASH_DUMP_FD. It runs in a process of
 * its own that shares our memory, so it may fault, and that descriptor is not the job's.
 * Call it once, before there are threads. */
void jg_crash_catch(void (*dump)(int), int argument, bool covers_handlers);

/* Call these around code that installs handlers which end the process, and that either leaves ours
 * out or installs nothing if it finds ours. Ours then runs first, and those afterwards. */
void jg_crash_step_aside(void);
void jg_crash_step_in(void);

/* Gives the calling thread a signal stack unless it has one. Without one, no handler can run when
 * the thread's own stack overflows. Thread-safe. */
void jg_crash_prepare_thread(void);
