#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/number.h"

#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

enum {
    LARGEST_TEXT_BYTES = 64 << 20,
    FIRST_READ_BYTES = 4096,
    LEAST_READ_BYTES = 1024,
};

void jg_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

int jg_fd_above_stdio(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    jg_close(&fd);
    return moved;
}

static void close_between(int first, int last)
{
    if (first > last || syscall(SYS_close_range, first, last, 0) == 0)
        return;
    /* Before Linux 5.9. The limit can be a billion, and inherited descriptors have low numbers. */
    for (int fd = first; fd <= last && fd < 1024; fd++)
        close(fd);
}

void jg_close_all_but(const int *keep, size_t count)
{
    for (int first = 0;;) {
        int next_kept = INT_MAX;
        for (size_t i = 0; i < count; i++) {
            if (keep[i] >= first && keep[i] < next_kept)
                next_kept = keep[i];
        }
        close_between(first, next_kept - 1);
        if (next_kept == INT_MAX)
            return;
        first = next_kept + 1;
    }
}

const char *jg_sysroot(void)
{
    const char *root = getenv("JOBGAUGE_SYSROOT");
    return root ? root : "";
}

const char *jg_process_root(void)
{
    static const char *_Atomic root;
    if (!root) {
        JG_AUTO_CLOSE own = *jg_sysroot() ? jg_open("%s/proc/%d/stat", jg_sysroot(), getpid()) : -1;
        root = own >= 0 ? jg_sysroot() : "";
    }
    return root;
}

__attribute__((format(printf, 1, 0))) static int open_formatted(const char *format,
                                                                va_list arguments)
{
    char path[PATH_MAX];
    if (vsnprintf(path, sizeof path, format, arguments) >= (int)sizeof path)
        return -ENAMETOOLONG;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int jg_open(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int fd = open_formatted(format, arguments);
    va_end(arguments);
    return fd;
}

static int read_text(int fd, struct jg_buffer *text, bool short_read_ends)
{
    jg_buffer_clear(text);
    if (fd < 0)
        return fd;
    while (text->size < LARGEST_TEXT_BYTES) {
        /* Most files need only one more read, to see their end. That should not grow the buffer. */
        if (!jg_buffer_reserve(text, text->size == 0 ? FIRST_READ_BYTES : LEAST_READ_BYTES))
            return -ENOMEM;
        size_t room = text->capacity - text->size - 1;
        ssize_t got = pread(fd, text->data + text->size, room, (off_t)text->size);
        if (got < 0)
            return -errno;
        text->size += (size_t)got;
        text->data[text->size] = '\0';
        if (got == 0 || (short_read_ends && (size_t)got < room))
            return 0;
    }
    return -EFBIG;
}

int jg_read_piece(int fd, struct jg_buffer *text)
{
    return read_text(fd, text, true);
}

int jg_read_list(int fd, struct jg_buffer *text)
{
    return read_text(fd, text, false);
}

int jg_read_path(struct jg_buffer *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    JG_AUTO_CLOSE fd = open_formatted(format, arguments);
    va_end(arguments);
    return jg_read_list(fd, text);
}

int jg_read_stream(const char *path, size_t most, struct jg_buffer *text)
{
    jg_buffer_clear(text);
    JG_AUTO_CLOSE fd = jg_open("%s", path);
    if (fd < 0)
        return fd;
    char chunk[4096];
    for (ssize_t got = 1; got > 0 && text->size < most;) {
        got = read(fd, chunk, (size_t)jg_min(sizeof chunk, (int64_t)(most - text->size)));
        if (got < 0)
            return -errno;
        jg_buffer_add(text, chunk, (size_t)got);
        if (text->failed)
            return -ENOMEM;
    }
    return 0;
}

int jg_write_all(int fd, const void *bytes, size_t size)
{
    for (const char *at = bytes; size > 0;) {
        ssize_t written = write(fd, at, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return written < 0 ? -errno : -EIO;
        at += written;
        size -= (size_t)written;
    }
    return 0;
}

int jg_make_folders_above(const char *path)
{
    JG_AUTO_BUFFER copy = {0};
    jg_buffer_add_text(&copy, path);
    if (copy.size == 0)
        return 0;
    for (char *slash = strchr(copy.data + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(copy.data, 0777) < 0 && errno != EEXIST)
            return -errno;
        *slash = '/';
    }
    return 0;
}

int64_t jg_take_integer(const char **cursor)
{
    const char *at = *cursor;
    while (*at == ' ' || *at == '\t')
        at++;
    if (*at < '0' || *at > '9')
        return JG_UNKNOWN;
    int64_t value = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        value = value > (INT64_MAX - 9) / 10 ? INT64_MAX : value * 10 + (*at - '0');
    *cursor = at;
    return value;
}

int64_t jg_keyed_number(const char *text, const char *key)
{
    for (const char *at = strstr(text, key); at; at = strstr(at + 1, key)) {
        if (at == text || at[-1] == '\n') {
            at += strlen(key);
            return jg_take_integer(&at);
        }
    }
    return JG_UNKNOWN;
}

bool jg_is_in_pid_namespace(void)
{
    const ino_t initial_namespace = 0xeffffffcU; /* the kernel's PROC_PID_INIT_INO */
    struct stat own;
    return stat("/proc/self/ns/pid", &own) == 0 && own.st_ino != initial_namespace;
}

int64_t jg_raise_descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    bool is_raised =
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0;
    rlim_t most = is_raised ? limit.rlim_max : limit.rlim_cur;
    return most < INT64_MAX ? (int64_t)most : INT64_MAX;
}

int jg_pidfd_open(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

DIR *jg_open_folder(const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return opendir(path);
}

const char *jg_next_name(DIR *folder)
{
    const struct dirent *entry;
    while ((entry = folder ? readdir(folder) : NULL) && entry->d_name[0] == '.')
        continue;
    return entry ? entry->d_name : NULL;
}

void jg_close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

const char *jg_read_in(struct jg_buffer *text, const char *folder, const char *name)
{
    return jg_read_path(text, "%s/%s", folder, name) < 0 ? "" : jg_buffer_text(text);
}
