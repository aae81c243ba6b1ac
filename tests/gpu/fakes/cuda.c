/* The one call of NVIDIA's driver that a hung job is found in. As the real one does by default, it
 * keeps a core busy while it waits, which here is for ever. */
#include <time.h>

__attribute__((visibility("default"))) int cuCtxSynchronize(void);

static volatile int is_done;

__attribute__((noinline)) static int read_fence(void)
{
    struct timespec now;
    return clock_gettime(CLOCK_MONOTONIC, &now) == 0 && is_done;
}

__attribute__((noinline)) static int read_errors(void)
{
    return time(NULL) == 0 || is_done;
}

int cuCtxSynchronize(void)
{
    while (!read_fence() && !read_errors())
        continue;
    return 0;
}
