/* The real sampler on a machine that a script makes up. The linker sends its calls for files,
 * clocks and other processes here, so it runs as fast as it can and touches nothing real. */
#ifndef JG_FUZZ_MACHINE_H
#define JG_FUZZ_MACHINE_H

#include "fuzz.h"
#include "recorder/sampler.h"

/* The job's first process. A few more ids after it can have processes, if they have files. */
enum {
    MACHINE_MAIN_PID = 100,
    MACHINE_PIDS = 4
};

/* With no files, and its monotonic clock at this time. */
void machine_boot(int64_t now_us);
/* The file serves every path that ends in its name, unless one with a longer name does. "squeue"
 * is what that program prints. */
void machine_write(const char *name, const struct jg_buffer *content);
/* Lets time pass and takes a sample, or the first one. Returns the sampler. */
struct jg_sampler *machine_tick(int64_t pause_us);
const struct jg_plan *machine_plan(void);
/* Ends the recording, and requires that all of it can be read and summarised. */
void machine_halt(void);

#endif
