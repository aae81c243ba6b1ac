#include "push/stop.h"

#include <poll.h>

#include "base/clock.h"
#include "recording/shipping.h"

enum {
    SHORT_SLEEP_MS = 100
};

static bool await(struct jg_stop *stop, int milliseconds)
{
    if (!stop->deadline_us && poll(&(struct pollfd){stop->fd, POLLIN, 0}, 1, milliseconds) > 0)
        stop->deadline_us = jg_now_us() + JG_LAST_PUSH_US;
    return stop->deadline_us != 0;
}

bool jg_stop_is_requested(struct jg_stop *stop)
{
    return await(stop, 0);
}

bool jg_stop_is_overdue(struct jg_stop *stop)
{
    return jg_stop_is_requested(stop) && jg_now_us() >= stop->deadline_us;
}

void jg_stop_sleep(struct jg_stop *stop, int64_t microseconds)
{
    if (stop->deadline_us)
        poll(NULL, 0, SHORT_SLEEP_MS);
    else
        await(stop, (int)(jg_max(microseconds, 0) / JG_MILLISECOND));
}
