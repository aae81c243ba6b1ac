#include "collect/limits/ulimits.h"

#include <sys/resource.h>

#include "base/clock.h"

/* So that a sum of two cannot overflow. */
#define UNLIMITED (INT64_C(1) << 61)

bool jg_ulimits_read(pid_t pid, struct jg_ulimits *limits)
{
    static const int resources[JG_ULIMITS] = {
        [JG_ADDRESS_SPACE] = RLIMIT_AS,     [JG_DATA_SIZE] = RLIMIT_DATA,
        [JG_PROCESS_CPU_TIME] = RLIMIT_CPU, [JG_FILE_SIZE] = RLIMIT_FSIZE,
        [JG_OPEN_FILES] = RLIMIT_NOFILE,    [JG_USER_TASKS] = RLIMIT_NPROC,
    };
    struct jg_ulimits found;
    for (int i = 0; i < JG_ULIMITS; i++) {
        struct rlimit limit;
        if (prlimit(pid, resources[i], NULL, &limit) < 0)
            return false;
        int64_t unit = jg_system_limits[i].unit == JG_OF_MICROSECONDS ? JG_SECOND : 1;
        found.of[i] = limit.rlim_cur < (rlim_t)(UNLIMITED / unit) ? (int64_t)limit.rlim_cur * unit
                                                                  : JG_UNKNOWN;
    }
    *limits = found;
    return true;
}
