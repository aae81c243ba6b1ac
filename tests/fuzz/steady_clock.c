/* A clock that moves only when it is read, and files that were all written a second before it
 * began. An input then takes the same path at any speed and on any day. */
#include <sys/stat.h>
#include <time.h>

#define START_SECONDS 2000000000

// NOLINTBEGIN(bugprone-reserved-identifier)
__typeof__(clock_gettime) __wrap_clock_gettime;
__typeof__(stat) __wrap_stat, __real_stat;
__typeof__(fstat) __wrap_fstat, __real_fstat;

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    static long nanoseconds;
    nanoseconds += 1000;
    *now = (struct timespec){START_SECONDS + nanoseconds / 1000000000, nanoseconds % 1000000000};
    return 0;
}

static int dated(int status, struct stat *file)
{
    file->st_mtim = (struct timespec){.tv_sec = START_SECONDS - 1};
    return status;
}

int __wrap_stat(const char *path, struct stat *file)
{
    return dated(__real_stat(path, file), file);
}

int __wrap_fstat(int fd, struct stat *file)
{
    return dated(__real_fstat(fd, file), file);
}
// NOLINTEND(bugprone-reserved-identifier)
