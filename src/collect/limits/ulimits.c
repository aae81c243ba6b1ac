#include "collect/limits/ulimits.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/files.h"

/* So that a sum of two cannot overflow. */
#define UNLIMITED (INT64_C(1) << 61)

static const struct {
    unsigned resource;
    const char *key; /* in /proc/PID/limits */
} sources[JG_ULIMITS] = {
    [JG_ADDRESS_SPACE] = {RLIMIT_AS, "Max address space"},
    [JG_DATA_SIZE] = {RLIMIT_DATA, "Max data size"},
    [JG_PROCESS_CPU_TIME] = {RLIMIT_CPU, "Max cpu time"},
    [JG_FILE_SIZE] = {RLIMIT_FSIZE, "Max file size"},
    [JG_OPEN_FILES] = {RLIMIT_NOFILE, "Max open files"},
    [JG_USER_TASKS] = {RLIMIT_NPROC, "Max processes"},
};

/* The kernel's CPUCLOCK_PROF, for which the C library has no name. */
static clockid_t tick_clock_of(pid_t pid)
{
    return (clockid_t)(~(unsigned)pid << 3);
}

/* Each of the two is a number, or "unlimited". */
static struct rlimit parse_limit(const char *text, const char *key)
{
    const char *at = strstr(text, key);
    at = at ? at + strlen(key) : "";
    int64_t soft = jg_or(jg_take_integer(&at), UNLIMITED);
    return (struct rlimit){(rlim_t)soft, (rlim_t)jg_or(jg_take_integer(&at), UNLIMITED)};
}

/* The call is many times cheaper than the file, but is refused for another user's process. */
bool jg_ulimits_read(pid_t pid, struct jg_ulimits *limits)
{
    struct jg_ulimits found;
    JG_AUTO_BUFFER text = {0};
    for (int i = 0; i < JG_ULIMITS; i++) {
        struct rlimit limit = {0};
        if (text.size == 0 && prlimit(pid, sources[i].resource, NULL, &limit) < 0 &&
            (errno == ESRCH || jg_read_path(&text, "/proc/%d/limits", pid) < 0 || text.size == 0))
            return false;
        if (text.size > 0)
            limit = parse_limit(text.data, sources[i].key);
        int64_t unit = jg_system_limits[i].unit == JG_OF_MICROSECONDS ? JG_SECOND : 1;
        found.of[i] = limit.rlim_cur < (rlim_t)(UNLIMITED / unit) ? (int64_t)limit.rlim_cur * unit
                                                                  : JG_UNKNOWN;
        found.hard[i] = limit.rlim_max < (rlim_t)(UNLIMITED / unit) ? (int64_t)limit.rlim_max * unit
                                                                    : JG_NO_HARD_LIMIT;
    }
    found.counted_cpu_us =
        jg_known(found.of[JG_PROCESS_CPU_TIME]) ? jg_clock_us(tick_clock_of(pid)) : JG_UNKNOWN;
    *limits = found;
    return true;
}
