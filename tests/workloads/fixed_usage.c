/* Preloaded into GNU time or `jobgauge time`, it gives both the same figures to print: every child
 * has the usage below, and the clock stands still but for a step of $ELAPSED_US when one ends. */
#include <stdbool.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* All differ, and all are above what a brief command really uses. */
static const struct rusage fixed = {
    .ru_utime = {123, 459999},
    .ru_stime = {67, 80999},
    .ru_maxrss = 5000000001,
    .ru_minflt = 7000002,
    .ru_majflt = 800003,
    .ru_inblock = 90000004,
    .ru_oublock = 60000005,
    .ru_nvcsw = 4006,
    .ru_nivcsw = 3007,
};

static pid_t timer; /* its forks keep the real clock */
static long long elapsed_us;
static bool has_child_ended;

__attribute__((constructor)) static void start(void)
{
    const char *elapsed = getenv("ELAPSED_US");
    elapsed_us = elapsed ? strtoll(elapsed, NULL, 10) : 0;
    timer = getpid();
    unsetenv("LD_PRELOAD");
}

static struct timeval fixed_time(void)
{
    long long now_us = has_child_ended ? elapsed_us : 0;
    return (struct timeval){1000 + now_us / 1000000, now_us % 1000000};
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORTED int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    (void)zone;
    *now = fixed_time();
    return 0;
}

EXPORTED int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (clock != CLOCK_MONOTONIC || getpid() != timer)
        return (int)syscall(SYS_clock_gettime, clock, now);
    *now = (struct timespec){fixed_time().tv_sec, fixed_time().tv_usec * 1000};
    return 0;
}

EXPORTED int waitid(idtype_t type, id_t id, siginfo_t *child, int options)
{
    int status = (int)syscall(SYS_waitid, type, id, child, options, NULL);
    has_child_ended |= status == 0 && child->si_pid != 0;
    return status;
}

EXPORTED pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    pid_t child = (pid_t)syscall(SYS_wait4, pid, status, options, NULL);
    has_child_ended |= child > 0;
    if (usage)
        *usage = fixed;
    return child;
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage)
{
    return wait4(-1, status, options, usage);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
