/* Reads the limits of a process, as `ulimit` shows them. */
#pragma once

#include <sys/types.h>

#include "recording/system_limits.h"

/* In the units of jg_system_limits; JG_UNKNOWN for none. */
struct jg_ulimits {
    int64_t of[JG_ULIMITS];
    int64_t hard[JG_ULIMITS]; /* JG_NO_HARD_LIMIT for none */
    /* Under `ulimit -t`, the CPU time that the kernel holds against it. That is counted in ticks,
     * so on a busy machine it strays from the exact time by a tenth or more. Else JG_UNKNOWN. */
    int64_t counted_cpu_us;
};

/* It may be a zombie, or 0 for this process. Leaves `limits` alone if they are hidden from us. */
bool jg_ulimits_read(pid_t pid, struct jg_ulimits *limits);
