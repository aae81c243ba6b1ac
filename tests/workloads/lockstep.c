#include "lockstep.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

static _Noreturn void fail(void)
{
    perror("cannot watch jobgauge-runs");
    _exit(1);
}

void await_samples(int count)
{
    int watch = inotify_init1(IN_CLOEXEC);
    /* The recorder makes its folder while the job already runs. */
    while (inotify_add_watch(watch, "jobgauge-runs", IN_MODIFY) < 0) {
        if (errno != ENOENT)
            fail();
        usleep(10000);
    }
    /* The first write may be of a sample that began before the call. */
    for (int writes = 0; writes <= count; writes++) {
        union {
            struct inotify_event event;
            char room[sizeof(struct inotify_event) + NAME_MAX + 1];
        } got;
        /* The watch ends when a test that gave up removes its folder. */
        if (read(watch, &got, sizeof got) < 0 || got.event.mask & IN_IGNORED)
            fail();
    }
    close(watch);
}
