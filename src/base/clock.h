/* Clocks, in microseconds. */
#pragma once

#include <sys/time.h>
#include <time.h>

#include "base/number.h"

#define JG_MILLISECOND INT64_C(1000)
#define JG_SECOND INT64_C(1000000)

/* JG_UNKNOWN if the clock is gone, as a process's CPU clock is once it has been reaped. */
static inline int64_t jg_clock_us(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) < 0)
        return JG_UNKNOWN;
    return now.tv_sec * JG_SECOND + now.tv_nsec / 1000;
}

static inline int64_t jg_now_us(void)
{
    return jg_clock_us(CLOCK_MONOTONIC);
}

/* Ticks come a little early as often as late. So a pause is 5% shorter than its period, or work
 * that is due once a period would miss its tick half the time. */
static inline int64_t jg_pause_for_period(int64_t period_us)
{
    return period_us - period_us / 20;
}

static inline double jg_seconds(int64_t microseconds)
{
    return jg_real(microseconds) / (double)JG_SECOND;
}

static inline int64_t jg_timeval_us(struct timeval time)
{
    return time.tv_sec * JG_SECOND + time.tv_usec;
}

/* A file's time can be anything. */
static inline int64_t jg_timespec_us(struct timespec time)
{
    return jg_clamp(time.tv_sec, 0, INT64_MAX / 2 / JG_SECOND) * JG_SECOND + time.tv_nsec / 1000;
}

static inline struct timespec jg_timespec(int64_t microseconds)
{
    return (struct timespec){microseconds / JG_SECOND, microseconds % JG_SECOND * 1000};
}
