/* Preloaded into a collector, whose syncs then never reach the disk. With $SYNC_GATE, each names
 * its file on that Unix socket, and waits for a byte: 0, or an errno to fail with. With
 * $NO_NETLINK, there is no netlink. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static int pass_gate(int fd)
{
    const char *gate = getenv("SYNC_GATE");
    unsigned char code = 0;
    if (gate) {
        char link[64], path[PATH_MAX];
        snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
        ssize_t length = readlink(link, path, sizeof path);
        struct sockaddr_un address = {.sun_family = AF_UNIX};
        snprintf(address.sun_path, sizeof address.sun_path, "%s", gate);
        int test = socket(AF_UNIX, SOCK_SEQPACKET, 0);
        if (test < 0 || length < 0 ||
            connect(test, (struct sockaddr *)&address, sizeof address) < 0 ||
            write(test, path, (size_t)length) != length || read(test, &code, 1) != 1)
            abort();
        close(test);
    }
    errno = code;
    return code ? -1 : 0;
}

EXPORTED int fsync(int fd)
{
    return pass_gate(fd);
}

EXPORTED int fdatasync(int fildes)
{
    return pass_gate(fildes);
}

EXPORTED int socket(int domain, int type, int protocol)
{
    if (domain != AF_NETLINK || !getenv("NO_NETLINK"))
        return (int)syscall(SYS_socket, domain, type, protocol);
    errno = EPROTONOSUPPORT;
    return -1;
}
