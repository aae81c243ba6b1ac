#include "recorder/outfile.h"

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
#include "base/thread.h"
#include "base/units.h"
#include "recording/place.h"

#define WRITING (O_WRONLY | O_CLOEXEC | O_NOCTTY)
#define LONGEST_CHOICE_US (500 * JG_MILLISECOND)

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

static bool is_file_at(const char *path, const struct stat *file)
{
    struct stat named;
    return stat(path, &named) == 0 && named.st_ino == file->st_ino && named.st_dev == file->st_dev;
}

bool jg_outfile_follow(int fd, struct jg_buffer *path)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return false;
    if (!S_ISREG(file.st_mode) || is_file_at(jg_buffer_text(path), &file))
        return true;
    char link[32], moved[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    /* NFS hides a deleted file under such a name until it is closed. */
    if (readlink(link, moved, sizeof moved - 1) < 0 || strstr(moved, "/.nfs") ||
        !is_file_at(moved, &file))
        return false;
    jg_buffer_clear(path);
    jg_buffer_add_text(path, moved);
    return true;
}

/* As `git stash -a` and `git stash pop` leave behind. */
static bool is_earlier_copy(const char *path, const struct jg_buffer *bytes)
{
    struct stat file;
    JG_AUTO_BUFFER copy = {0};
    return lstat(path, &file) == 0 && S_ISREG(file.st_mode) &&
           jg_read_stream(path, bytes->size + 1, &copy) == 0 && copy.size > 0 &&
           copy.size <= bytes->size && memcmp(copy.data, bytes->data, copy.size) == 0;
}

int jg_outfile_restore(int fd, const char *path, const char *id, struct jg_error *error)
{
    JG_AUTO_BUFFER bytes = {0};
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    int status = jg_read_stream(link, SIZE_MAX >> 1, &bytes);
    bool overwrite = access(path, F_OK) == 0;
    if (overwrite && !is_earlier_copy(path, &bytes)) {
        jg_refuse(error, "%s was replaced while the job ran", path);
        return -EEXIST;
    }
    JG_AUTO_CLOSE copy = status < 0 ? status : jg_outfile_open(path, overwrite, id, &bytes, error);
    status = copy < 0 ? copy : jg_write_all(copy, bytes.data, bytes.size);
    if (status < 0)
        return jg_fail(error, -status, "%s was deleted, and cannot be written again", path);
    return 0;
}

int jg_outfile_descriptor(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < JG_COUNT(folders); i++) {
        if (jg_text_starts(path, folders[i]))
            return (int)jg_clamp(jg_parse_count(path + strlen(folders[i])), -1, INT_MAX - 1);
    }
    if (strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    return strcmp(path, "/dev/stderr") == 0 ? STDERR_FILENO : -1;
}

/* The common case, for which a thread would add a twentieth to our start. From Linux 5.12 a lookup
 * can be told to fail rather than wait for the filesystem. */
static bool usual_folder_is_known_as_ours(void)
{
    enum {
        OPENAT2 = 437,
        RESOLVE_FROM_CACHE = 0x20
    };
    uint64_t how[] = {O_PATH | O_NOFOLLOW | O_CLOEXEC, 0, RESOLVE_FROM_CACHE};
    JG_AUTO_CLOSE fd = (int)syscall(OPENAT2, AT_FDCWD, JG_USUAL_FOLDER, how, sizeof how);
    struct stat folder;
    return fd >= 0 && fstat(fd, &folder) == 0 && folder.st_uid == geteuid();
}

static void *choose(void *unused)
{
    (void)unused;
    return (void *)jg_recording_folder();
}

const char *jg_folder_choose(void)
{
    if (jg_named_folder())
        return jg_named_folder();
    if (usual_folder_is_known_as_ours())
        return JG_USUAL_FOLDER;
    struct timespec deadline = jg_timespec(jg_clock_us(CLOCK_REALTIME) + LONGEST_CHOICE_US);
    pthread_t thread;
    void *folder = NULL;
    if (jg_thread_start(&thread, JG_SMALL_STACK_BYTES, choose, NULL) &&
        pthread_timedjoin_np(thread, &folder, &deadline) != 0)
        pthread_detach(thread);
    return folder ? folder : JG_USUAL_FOLDER;
}

static bool is_in_checkout(const char *folder)
{
    char path[PATH_MAX + sizeof "/.git"];
    if (!realpath(folder, path))
        return false;
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        memcpy(slash, "/.git", sizeof "/.git");
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

/* A folder that the user named may hold their files too. If it existed, we leave it alone. */
void jg_folder_prepare(const char *path, const char *id)
{
    JG_AUTO_BUFFER name = {0};
    const char *slash = strrchr(path, '/');
    if (!slash)
        return;
    jg_buffer_add(&name, path, (size_t)(slash + 1 - path));
    bool is_ours = !jg_named_folder();
    if ((!is_ours && access(jg_buffer_text(&name), F_OK) == 0) || jg_make_folders_above(path) < 0)
        return;
    if (!is_ours && !is_in_checkout(jg_buffer_text(&name)))
        return;
    jg_buffer_add_text(&name, ".gitignore");
    if (access(jg_buffer_text(&name), F_OK) == 0)
        return;
    JG_AUTO_BUFFER rules = {0};
    jg_buffer_add_text(&rules, "# Made by jobgauge.\n");
    jg_buffer_add_text(&rules, is_ours ? "*\n" : "/.*\n/*" JG_RECORDING_SUFFIX "\n");
    struct jg_error ignored;
    JG_AUTO_CLOSE fd = jg_outfile_open(jg_buffer_text(&name), false, id, &rules, &ignored);
    jg_write_all(fd, rules.data, rules.size);
}
