#include "recorder/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

#define WRITING (O_WRONLY | O_CLOEXEC | O_NOCTTY)

struct draft {
    int fd;
    char path[PATH_MAX];
    bool is_named;
};

/* In the folder of `path`. It has no name, but for a hidden one where it must, as on NFS. */
static void open_draft(struct draft *draft, const char *path, const char *id)
{
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash + 1 - path) : 0;
    snprintf(draft->path, sizeof draft->path, "%.*s.", folder_length, path);
    draft->fd = open(draft->path, WRITING | O_TMPFILE, 0666);
    draft->is_named = draft->fd < 0 && errno != ENOENT;
    if (!draft->is_named) {
        snprintf(draft->path, sizeof draft->path, "/proc/self/fd/%d", draft->fd);
        return;
    }
    snprintf(draft->path, sizeof draft->path, "%.*s.jobgauge-%s", folder_length, path, id);
    draft->fd = open(draft->path, WRITING | O_CREAT | O_EXCL, 0666);
}

/* Through the draft's descriptor, lsof would show a deleted file, and NFS would keep its name. */
static int reopen(int draft, const char *path)
{
    struct stat ours, named;
    int fd = open(path, WRITING | O_APPEND | O_NONBLOCK);
    bool is_same = fd >= 0 && fstat(draft, &ours) == 0 && fstat(fd, &named) == 0 &&
                   ours.st_ino == named.st_ino;
    jg_close(is_same ? &draft : &fd);
    return is_same ? fd : draft;
}

/* Gives the file its name only once it has its beginning. Returns the descriptor or -errno. */
static int create_whole(const char *path, const char *id, const struct jg_buffer *beginning)
{
    struct draft draft;
    open_draft(&draft, path, id);
    if (draft.fd < 0)
        return -errno;
    int status = jg_write_all(draft.fd, beginning->data, beginning->size);
    if (status == 0 && linkat(AT_FDCWD, draft.path, AT_FDCWD, path, AT_SYMLINK_FOLLOW) < 0)
        status = -errno;
    if (status < 0)
        close(draft.fd);
    int fd = status < 0 ? status : reopen(draft.fd, path);
    if (draft.is_named)
        unlink(draft.path);
    return fd;
}

/* For a name that is taken, a disk that is full, and a filesystem without links. */
static int open_plainly(const char *path, bool overwrite, struct jg_error *error)
{
    int fd = open(path, WRITING | O_CREAT | (overwrite ? O_TRUNC : O_EXCL), 0666);
    if (fd >= 0)
        return fd;

    struct stat status;
    int cause = errno;
    bool exists = cause == EEXIST && stat(path, &status) == 0;
    if (cause == EISDIR || (exists && S_ISDIR(status.st_mode))) {
        jg_refuse(error, "%s is a folder: give -o a file name, or set JOBGAUGE_DIR", path);
        return -EISDIR;
    }
    if (exists && !S_ISREG(status.st_mode)) {
        fd = open(path, WRITING);
        return fd >= 0 ? fd : jg_fail(error, errno, "cannot open %s", path);
    }
    if (cause == EEXIST) {
        jg_refuse(error, "%s exists already: choose another name, or add --overwrite", path);
        return -EEXIST;
    }
    return jg_fail(error, cause, "cannot create %s", path);
}

int jg_outfile_open(const char *path, bool overwrite, const char *id, struct jg_buffer *beginning,
                    struct jg_error *error)
{
    /* A new file, so that a recorder which still writes the old one cannot damage it. */
    struct stat status;
    if (lstat(path, &status) == 0 &&
        !(overwrite && S_ISREG(status.st_mode) && access(path, W_OK) == 0 && unlink(path) == 0))
        return open_plainly(path, overwrite, error);
    int fd = create_whole(path, id, beginning);
    if (fd == -ENOENT) {
        int cause = -jg_make_folders_above(path);
        if (cause)
            return jg_fail(error, cause, "cannot create the folder of %s", path);
        fd = create_whole(path, id, beginning);
    }
    if (fd < 0)
        return open_plainly(path, overwrite, error);
    jg_buffer_clear(beginning);
    return fd;
}

int jg_outfile_write(int fd, const char *path, struct jg_buffer *bytes, struct jg_error *error)
{
    while (bytes->size > 0) {
        ssize_t written = write(fd, bytes->data, bytes->size);
        if (written <= 0)
            return jg_fail(error, written < 0 ? errno : EIO, "cannot write %s", path);
        jg_buffer_drop_front(bytes, (size_t)written);
    }
    return 0;
}

int jg_outfile_close(int fd, const char *path, struct jg_error *error)
{
    return close(fd) < 0 ? jg_fail(error, errno, "cannot write %s", path) : 0;
}
