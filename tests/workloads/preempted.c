/* Preloaded, it makes each process lose its core at awkward moments: once between connecting and
 * sending, once at the end of a look at page tables, and after it has reaped a child: there
 * for as long as the file `hold` exists, if it does. */
#undef _FORTIFY_SOURCE
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma GCC visibility push(default)

ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    static pid_t paused;
    if (paused != getpid())
        usleep(50000);
    paused = getpid();
    return syscall(SYS_sendmsg, fd, message, flags);
}

/* A look ends by reading the first entry. */
ssize_t pread(int fd, void *data, size_t size, off_t offset)
{
    static bool paused;
    if (size == sizeof(uint64_t) && offset == 0 && !paused) {
        paused = true;
        usleep(700000);
    }
    return syscall(SYS_pread64, fd, data, size, offset);
}

pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    pid_t reaped = (pid_t)syscall(SYS_wait4, pid, status, options, usage);
    if (reaped > 0)
        usleep(100000);
    while (reaped > 0 && access("hold", F_OK) == 0)
        usleep(10000);
    return reaped;
}
