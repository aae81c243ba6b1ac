#include "recorder/job_stderr.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/number.h"
#include "base/units.h"
#include "collect/procfs.h"

void jg_job_stderr_init(struct jg_job_stderr *stream, pid_t job)
{
    *stream = (struct jg_job_stderr){.writer = job, .writer_fd = STDERR_FILENO};
    struct stat file;
    if (fstat(STDERR_FILENO, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode)))
        (void)!readlink("/proc/self/fd/2", stream->name, sizeof stream->name - 1);
}

/* The link is never followed, since it may lead to a mount that hangs. Its own mode tells a writer
 * from a reader, and from a nested watcher's handle. */
bool jg_job_stderr_is_open(const struct jg_job_stderr *stream)
{
    char link[48], name[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/fd/%d", stream->writer, stream->writer_fd);
    ssize_t length = readlink(link, name, sizeof name);
    struct stat mode;
    return length == (ssize_t)strlen(stream->name) &&
           memcmp(name, stream->name, (size_t)length) == 0 && lstat(link, &mode) == 0 &&
           mode.st_mode & S_IWUSR;
}

static bool find_in_process(struct jg_job_stderr *stream, pid_t pid)
{
    JG_AUTO_BUFFER text = {0};
    struct jg_stat stat;
    if (jg_read_stat(pid, &stat, &text) < 0 || (stat.state == 'Z' && stat.threads <= 1))
        return false;
    /* It hides its descriptors, or it is exiting, which a GPU's driver can draw out for seconds. */
    if (stat.stack_address == 0)
        return true;
    stream->writer = pid;
    JG_AUTO_FOLDER listing = jg_open_folder("/proc/%d/fd", pid);
    if (!listing)
        return errno != ENOENT;
    bool found = false;
    for (const char *name; !found && (name = jg_next_name(listing));) {
        stream->writer_fd = (int)jg_clamp(jg_parse_count(name), -1, INT_MAX);
        found = stream->writer_fd >= 0 && jg_job_stderr_is_open(stream);
    }
    return found;
}

bool jg_job_stderr_find_writer(struct jg_job_stderr *stream, const struct jg_buffer *pids)
{
    JG_EACH_ITEM (pid, pids, const pid_t) {
        if (find_in_process(stream, *pid))
            return true;
    }
    return false;
}
