#include "recorder/stream.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/number.h"
#include "base/units.h"
#include "collect/procfs.h"

struct link {
    char path[48];
};

static struct link link_of(pid_t pid, int fd)
{
    struct link link;
    snprintf(link.path, sizeof link.path, "/proc/%d/fd/%d", pid, fd);
    return link;
}

void jg_stream_find(struct jg_stream *stream, pid_t job)
{
    *stream = (struct jg_stream){.writer = job, .writer_fd = STDERR_FILENO};
    struct stat file;
    if (fstat(STDERR_FILENO, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode)))
        (void)!readlink(link_of(getpid(), STDERR_FILENO).path, stream->name,
                        sizeof stream->name - 1);
}

/* The link is never followed, since it may lead to a mount that hangs. Its own mode tells a writer
 * from a reader, and from a nested watcher's handle. */
bool jg_stream_is_still_open(const struct jg_stream *stream)
{
    struct link link = link_of(stream->writer, stream->writer_fd);
    char name[PATH_MAX];
    ssize_t length = readlink(link.path, name, sizeof name);
    struct stat mode;
    return length == (ssize_t)strlen(stream->name) &&
           memcmp(name, stream->name, (size_t)length) == 0 && lstat(link.path, &mode) == 0 &&
           mode.st_mode & S_IWUSR;
}

static bool find_in_process(struct jg_stream *stream, pid_t pid)
{
    JG_AUTO_BUFFER text = {0};
    struct jg_stat stat;
    if (jg_read_stat(pid, &stat, &text) < 0 || (stat.state == 'Z' && stat.threads <= 1))
        return false;
    /* It hides its descriptors, or it is exiting, which a GPU's driver can draw out for seconds. */
    if (stat.stack_address == 0)
        return true;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    stream->writer = pid;
    DIR *listing = opendir(path);
    if (!listing)
        return errno != ENOENT;
    bool found = false;
    for (struct dirent *entry; !found && (entry = readdir(listing));) {
        stream->writer_fd = (int)jg_clamp(jg_parse_count(entry->d_name), -1, INT_MAX);
        found = stream->writer_fd >= 0 && jg_stream_is_still_open(stream);
    }
    closedir(listing);
    return found;
}

bool jg_stream_find_writer(struct jg_stream *stream, const struct jg_buffer *pids)
{
    JG_EACH_ITEM (pid, pids, const pid_t) {
        if (find_in_process(stream, *pid))
            return true;
    }
    return false;
}
