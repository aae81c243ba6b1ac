#include "top/pid_recording.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "collect/procfs.h"
#include "options/installation.h"
#include "recording/identity.h"

#define PREFIX "jobgauge: " /* of every error message */
#define LONGEST_EXIT_US (3 * JG_SECOND)

enum {
    POLL_MS = 5
};

/* `jobgauge run ... &` leaves the watcher's id in $!, so that stands for its job. */
static bool is_recording_of(const char *path, pid_t pid)
{
    if (path[0] != '/' || jg_text_starts(path, "/proc/") || jg_text_starts(path, "/sys/"))
        return false;
    struct jg_start start = jg_identity_read(&(struct jg_identity){0}, path);
    return (start.pid == pid || start.watcher_pid == pid) &&
           jg_watcher_liveness(&start) == JG_WATCHER_ALIVE;
}

static void search_files_of(pid_t recorder, pid_t pid, struct jg_buffer *found)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/fd", recorder);
    DIR *listing = opendir(path);
    for (struct dirent *entry; listing && found->size == 0 && (entry = readdir(listing));) {
        ssize_t length = readlinkat(dirfd(listing), entry->d_name, path, sizeof path - 1);
        path[jg_max(length, 0)] = '\0';
        if (is_recording_of(path, pid))
            jg_buffer_add_text(found, path);
    }
    if (listing)
        closedir(listing);
}

/* However a recording was begun and wherever it lies, its recorder has it open. */
static void search_recorders(pid_t pid, struct jg_buffer *found)
{
    JG_AUTO_BUFFER text = {0};
    JG_AUTO_BUFFER pids = {0};
    jg_list_pids(&pids);
    JG_EACH_ITEM (other, &pids, const pid_t) {
        struct jg_stat stat;
        if (found->size == 0 && jg_read_stat(*other, &stat, &text) == 0 &&
            strcmp(stat.name, JG_RECORDER_NAME) == 0)
            search_files_of(*other, pid, found);
    }
}

/* In a session of its own, `attach` goes on sampling while top is suspended. */
static _Noreturn void exec_attach(char *const *words, int file, int errors, pid_t parent)
{
    setsid();
    signal(SIGTERM, SIG_DFL);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != parent)
        _exit(1);
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    fcntl(file, F_SETFD, 0);
    execv(words[0], words);
    dprintf(STDERR_FILENO, "cannot start %s: %s", words[0], strerror(errno));
    _exit(1);
}

static int await_first_bytes(struct jg_pid_recording *recording, int errors, struct jg_error *error)
{
    for (bool has_ended = false;; poll(NULL, 0, POLL_MS)) {
        struct stat file;
        if (fstat(recording->file, &file) == 0 && file.st_size > 0)
            return 0;
        if (has_ended)
            break;
        has_ended = waitpid(recording->attacher, NULL, WNOHANG) != 0;
        recording->attacher = has_ended ? 0 : recording->attacher;
    }
    char message[sizeof error->text] = "";
    if (pread(errors, message, sizeof message - 1, 0) <= 0)
        return jg_refuse(error, "`jobgauge attach` ended without a recording");
    message[strcspn(message, "\n")] = '\0';
    return jg_refuse(error, "%s", message + (jg_text_starts(message, PREFIX) ? strlen(PREFIX) : 0));
}

static int attach(struct jg_pid_recording *recording, pid_t pid, struct jg_error *error)
{
    char folder[PATH_MAX], program[PATH_MAX + sizeof "/jobgauge"], number[16];
    int status = jg_installation_folder(folder);
    if (status < 0)
        return jg_fail(error, -status, "cannot find the jobgauge program through /proc/self/exe");
    snprintf(program, sizeof program, "%s/jobgauge", folder);
    snprintf(number, sizeof number, "%d", pid);

    /* A file without a name cannot be left behind. */
    recording->file = jg_fd_above_stdio(memfd_create("jobgauge-top", MFD_CLOEXEC));
    JG_AUTO_CLOSE errors = jg_fd_above_stdio(memfd_create("jobgauge-errors", MFD_CLOEXEC));
    jg_buffer_printf(&recording->path, "/proc/self/fd/%d", recording->file);
    if (recording->file < 0 || errors < 0 || recording->path.failed)
        return jg_fail(error, errno, "cannot make a temporary recording");
    char *const words[] = {program, "attach", "--quiet", "--overwrite", "-o", recording->path.data,
                           number,  NULL};
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        return jg_fail(error, errno, "cannot start %s", program);
    if (child == 0)
        exec_attach(words, recording->file, errors, parent);
    recording->attacher = child;
    return await_first_bytes(recording, errors, error);
}

int jg_pid_recording_open(struct jg_pid_recording *recording, pid_t pid, struct jg_error *error)
{
    *recording = (struct jg_pid_recording){.file = -1};
    search_recorders(pid, &recording->path);
    return recording->path.size > 0 ? 0 : attach(recording, pid, error);
}

void jg_pid_recording_close(struct jg_pid_recording *recording)
{
    int64_t deadline_us = jg_now_us() + LONGEST_EXIT_US;
    if (recording->attacher > 0)
        kill(recording->attacher, SIGTERM);
    while (recording->attacher > 0 && waitpid(recording->attacher, NULL, WNOHANG) == 0) {
        if (jg_now_us() > deadline_us) {
            kill(-recording->attacher, SIGKILL);
            break;
        }
        poll(NULL, 0, POLL_MS);
    }
    jg_close(&recording->file);
    jg_buffer_free(&recording->path);
}
