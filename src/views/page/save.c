#include "views/page/save.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "recording/wire.h"

static bool holds_recording(const char *path)
{
    char head[JG_MAGIC_BYTES];
    JG_AUTO_CLOSE fd = jg_open("%s", path);
    return fd >= 0 && read(fd, head, sizeof head) == sizeof head &&
           memcmp(head, JG_MAGIC, sizeof head) == 0;
}

int jg_page_check_path(const char *path, struct jg_error *error)
{
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (!*path)
        return jg_refuse(error, "the page needs a file name, such as report.html");
    if (jg_text_ends(path, "/") || (exists && S_ISDIR(file.st_mode)))
        return jg_refuse(
            error, "%.400s is a folder: give the page a file name, such as report.html", path);
    if (jg_text_ends(path, ".jg") || (exists && S_ISREG(file.st_mode) && holds_recording(path)))
        return jg_refuse(error,
                         "%.400s names a recording: give the page a file of its own, such as "
                         "report.html",
                         path);
    if (exists && access(path, W_OK) < 0)
        return jg_fail(error, errno, "cannot write %s", path);
    return 0;
}

/* Takes the result of open(). Returns 0 or -errno. */
static int write_and_close(int fd, const struct jg_buffer *page)
{
    if (fd < 0)
        return -errno;
    int status = jg_write_all(fd, page->data, page->size);
    return close(fd) < 0 && status == 0 ? -errno : status;
}

static int replace(const char *path, const struct stat *old, const struct jg_buffer *page)
{
    const char *slash = strrchr(path, '/');
    JG_AUTO_BUFFER draft = {0};
    jg_buffer_printf(&draft, "%.*s.jobgauge-%d-%lld.tmp", slash ? (int)(slash + 1 - path) : 0, path,
                     (int)getpid(), (long long)jg_now_us());
    int fd = open(jg_buffer_text(&draft), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return -errno;
    if (old)
        fchmod(fd, old->st_mode & 0777);
    int status = write_and_close(fd, page);
    if (status == 0 && rename(draft.data, path) < 0)
        status = -errno;
    if (status < 0)
        unlink(draft.data);
    return status;
}

int jg_page_save(const char *path, const struct jg_buffer *page, struct jg_error *error)
{
    int status = jg_page_check_path(path, error);
    if (status < 0)
        return status;
    struct stat file;
    char target[PATH_MAX];
    if (stat(path, &file) < 0) {
        status = jg_make_folders_above(path);
        status = status < 0 ? status : replace(path, NULL, page);
    } else {
        bool is_file = S_ISREG(file.st_mode) && realpath(path, target);
        status = is_file ? replace(target, &file, page) : -EBUSY;
        /* A pipe, a file that is mounted, or one in a folder that we may not change. */
        if (status == -EBUSY || status == -EACCES || status == -EPERM)
            status = write_and_close(open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY), page);
    }
    return status < 0 ? jg_fail(error, -status, "cannot write %s", path) : 0;
}
