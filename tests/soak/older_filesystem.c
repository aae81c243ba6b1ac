/* Preloaded, it makes every filesystem one without unnamed files, as NFS is; and with $NO_LINKS
 * one without links, as FAT is. */
#include <errno.h>
#include <linux/fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC visibility push(default)

int open(const char *path, int flags, unsigned mode);

int open(const char *path, int flags, unsigned mode)
{
    if ((flags & O_TMPFILE) != O_TMPFILE)
        return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    errno = EOPNOTSUPP;
    return -1;
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    if (!getenv("NO_LINKS"))
        return (int)syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
    errno = EPERM;
    return -1;
}
