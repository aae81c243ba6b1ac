/* Preloaded, it makes every read of one process's memory hang: of the /proc/PID/mem that the link
 * `stuck` names, as long as that exists. A page that is swapped out to a dead disk does the same.
 */
#undef _FORTIFY_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC visibility push(default)

ssize_t pread(int fd, void *data, size_t size, off_t offset)
{
    char link[32], path[64] = "", stuck[64] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) > 0 &&
        readlink("stuck", stuck, sizeof stuck - 1) > 0 && strcmp(path, stuck) == 0) {
        (void)!symlink(path, "hangs");
        while (readlink("stuck", stuck, sizeof stuck - 1) > 0)
            usleep(10000);
    }
    return syscall(SYS_pread64, fd, data, size, offset);
}
