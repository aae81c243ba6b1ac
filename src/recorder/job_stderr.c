#include "recorder/job_stderr.h"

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

void jg_job_stderr_init(struct jg_job_stderr *job_stderr, pid_t job)
{
    *job_stderr = (struct jg_job_stderr){.writer = job, .writer_fd = STDERR_FILENO};
    struct stat file;
    if (fstat(STDERR_FILENO, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode)))
        (void)!readlink(link_of(getpid(), STDERR_FILENO).path, job_stderr->name,
                        sizeof job_stderr->name - 1);
}

/* The link is never followed, since it may lead to a mount that hangs. Its own mode tells a writer
 * from a reader, and from a nested watcher's handle. */
bool jg_job_stderr_is_open(const struct jg_job_stderr *job_stderr)
{
    struct link link = link_of(job_stderr->writer, job_stderr->writer_fd);
    char name[PATH_MAX];
    ssize_t length = readlink(link.path, name, sizeof name);
    struct stat mode;
    return length == (ssize_t)strlen(job_stderr->name) &&
           memcmp(name, job_stderr->name, (size_t)length) == 0 && lstat(link.path, &mode) == 0 &&
           mode.st_mode & S_IWUSR;
}

static bool find_in_process(struct jg_job_stderr *job_stderr, pid_t pid)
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
    job_stderr->writer = pid;
    DIR *listing = opendir(path);
    if (!listing)
        return errno != ENOENT;
    bool found = false;
    for (struct dirent *entry; !found && (entry = readdir(listing));) {
        job_stderr->writer_fd = (int)jg_clamp(jg_parse_count(entry->d_name), -1, INT_MAX);
        found = job_stderr->writer_fd >= 0 && jg_job_stderr_is_open(job_stderr);
    }
    closedir(listing);
    return found;
}

bool jg_job_stderr_find_writer(struct jg_job_stderr *job_stderr, const struct jg_buffer *pids)
{
    JG_EACH_ITEM (pid, pids, const pid_t) {
        if (find_in_process(job_stderr, *pid))
            return true;
    }
    return false;
}
