#include "push/goodbye.h"

#include <poll.h>

#include "base/clock.h"
#include "recording/shipping.h"

enum {
    DOZE_MS = 100
};

static bool await(struct jg_goodbye *goodbye, int milliseconds)
{
    if (!goodbye->deadline_us &&
        poll(&(struct pollfd){goodbye->fd, POLLIN, 0}, 1, milliseconds) > 0)
        goodbye->deadline_us = jg_now_us() + JG_LAST_PUSH_US;
    return goodbye->deadline_us != 0;
}

bool jg_goodbye_has_come(struct jg_goodbye *goodbye)
{
    return await(goodbye, 0);
}

bool jg_goodbye_is_overdue(struct jg_goodbye *goodbye)
{
    return jg_goodbye_has_come(goodbye) && jg_now_us() >= goodbye->deadline_us;
}

void jg_goodbye_sleep(struct jg_goodbye *goodbye, int64_t microseconds)
{
    if (goodbye->deadline_us)
        poll(NULL, 0, DOZE_MS);
    else
        await(goodbye, (int)(jg_max(microseconds, 0) / JG_MILLISECOND));
}
