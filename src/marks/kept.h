/* A descriptor of ours inside the job, which may close it and reuse its number. */
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

/* Zeroed, there is none. */
struct jg_kept_fd {
    int fd;
    struct stat file;
};

/* Returns false for a negative one. */
static inline bool jg_kept_fd_take(struct jg_kept_fd *kept, int fd)
{
    kept->fd = jg_fd_above_stdio(fd);
    return kept->fd > 0 && fstat(kept->fd, &kept->file) == 0;
}

static inline bool jg_kept_fd_is_ours(const struct jg_kept_fd *kept)
{
    struct stat file;
    return kept->fd > 0 && fstat(kept->fd, &file) == 0 && file.st_ino == kept->file.st_ino &&
           file.st_dev == kept->file.st_dev;
}

static inline void jg_kept_fd_close(struct jg_kept_fd *kept)
{
    if (jg_kept_fd_is_ours(kept))
        close(kept->fd);
    kept->fd = 0;
}
