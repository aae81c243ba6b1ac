#include "collect/memory/sources/tmpfs.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "collect/procfs.h"

#define DELETED " (deleted)"
/* Files and processes are stamped by clocks that move in ticks. */
#define STAMP_ERROR_US (20 * JG_MILLISECOND)

enum {
    BLOCKS_PER_KIB = 2,
    MOST_MOUNTS = 256,
    MOST_SOCKETS = 256,
};

struct socket {
    int64_t inode;
    pid_t pid;
    int fd;
};

struct mount {
    int64_t id;
    bool is_tmpfs;
};

static bool read_status(const char *path, struct statx *status)
{
    return path[0] &&
           statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_BASIC_STATS | STATX_BTIME, status) == 0;
}

static dev_t device_of(const struct statx *status)
{
    return makedev(status->stx_dev_major, status->stx_dev_minor);
}

/* tmpfs keeps the time of birth from Linux 5.18. Before, a file's last change stands in for it. */
static int64_t birth_of(const struct statx *status)
{
    bool has_birth = status->stx_mask & STATX_BTIME;
    struct statx_timestamp time = has_birth ? status->stx_btime : status->stx_mtime;
    if (!has_birth && !S_ISREG(status->stx_mode))
        return JG_UNKNOWN;
    return jg_clamp(time.tv_sec, 0, INT64_MAX / 2 / JG_SECOND) * JG_SECOND + time.tv_nsec / 1000;
}

static void take_status(struct jg_tmpfs_file *file, const struct statx *status,
                        int64_t began_unix_us)
{
    file->device = device_of(status);
    file->inode = status->stx_ino;
    file->owner = status->stx_uid;
    file->born_unix_us = birth_of(status);
    file->is_new = file->born_unix_us >= began_unix_us;
    if (!file->is_folder)
        file->kib = (int64_t)(status->stx_blocks / BLOCKS_PER_KIB);
    file->length_kib = (int64_t)(status->stx_size / JG_KIB);
    file->others_kib = jg_min(file->others_kib, file->kib);
}

void jg_tmpfs_set_path(struct jg_tmpfs_file *file, const char *path)
{
    bool is_usable =
        path[0] == '/' && !jg_text_ends(path, DELETED) && strlen(path) < sizeof file->path;
    jg_text_copy(file->path, sizeof file->path, is_usable ? path : "");
}

static bool leads_to(const char *path, const struct jg_tmpfs_file *file, struct statx *status)
{
    return read_status(path, status) && status->stx_ino == file->inode &&
           device_of(status) == file->device;
}

void jg_tmpfs_climb_mount(char *path, dev_t device)
{
    struct statx status;
    for (char *slash; (slash = strrchr(path, '/')) && slash > path;) {
        *slash = '\0';
        if (read_status(path, &status) && device_of(&status) != device) {
            *slash = '/';
            return;
        }
    }
}

static bool search(struct jg_tmpfs_file *file, char *top, bool is_deep, int *entries_left)
{
    FTS *walk = fts_open((char *[]){top, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    FTSENT *entry = NULL;
    bool is_found = false;
    while (walk && !is_found && (*entries_left)-- > 0 && (entry = fts_read(walk))) {
        if (entry->fts_info == FTS_D && entry->fts_level > 0 && !is_deep)
            fts_set(walk, entry, FTS_SKIP);
        is_found = (entry->fts_info == FTS_F || entry->fts_info == FTS_D) &&
                   entry->fts_statp->st_ino == file->inode &&
                   entry->fts_statp->st_dev == file->device;
    }
    jg_tmpfs_set_path(file, is_found ? entry->fts_path : "");
    if (walk)
        fts_close(walk);
    return is_found;
}

/* Programs write a file under one name, and give it another when it is whole. */
static void follow_rename(struct jg_tmpfs_file *file, int *entries_left)
{
    char top[sizeof file->path];
    memcpy(top, file->path, sizeof top);
    char *slash = strrchr(top, '/');
    if (!slash || *entries_left <= 0)
        return;
    *slash = '\0';
    if (search(file, top, false, entries_left) || *entries_left <= 0)
        return;
    *slash = '/';
    jg_tmpfs_climb_mount(top, file->device);
    search(file, top, true, entries_left);
}

bool jg_tmpfs_measure(struct jg_tmpfs_file *file, int64_t began_unix_us, int *entries_left)
{
    struct statx status;
    bool found = leads_to(file->path, file, &status);
    if (!found && leads_to(file->link, file, &status)) {
        char path[PATH_MAX] = "";
        if (file->path[0] && readlink(file->link, path, sizeof path - 1) > 0)
            jg_tmpfs_set_path(file, path);
        found = true;
    } else if (!found) {
        follow_rename(file, entries_left);
        found = leads_to(file->path, file, &status);
    }
    if (found)
        take_status(file, &status, began_unix_us);
    return found;
}

bool jg_tmpfs_is_new(const char *path, int64_t began_unix_us)
{
    struct statx status;
    return read_status(path, &status) && birth_of(&status) >= began_unix_us;
}

void jg_tmpfs_find_maker(struct jg_tmpfs_file *file, pid_t pid)
{
    JG_AUTO_BUFFER text = {0};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    struct statx process;
    struct jg_stat stat;
    int64_t boot_unix_us = jg_clock_us(CLOCK_REALTIME) - jg_clock_us(CLOCK_BOOTTIME);
    file->is_own =
        file->is_new && read_status(path, &process) && process.stx_uid == file->owner &&
        jg_read_stat(pid, &stat, &text) == 0 &&
        file->born_unix_us + STAMP_ERROR_US >= boot_unix_us + jg_ticks_to_us(stat.start_ticks);
}

bool jg_tmpfs_is_open(const struct jg_tmpfs_file *file)
{
    struct statx status;
    return leads_to(file->link, file, &status);
}

bool jg_tmpfs_find_folder(const struct jg_tmpfs_file *file, const struct jg_tmpfs_file *other,
                          int64_t began_unix_us, struct jg_tmpfs_file *folder)
{
    *folder = (struct jg_tmpfs_file){.is_folder = true};
    size_t length = 0;
    for (size_t i = 0; file->path[i] && file->path[i] == other->path[i]; i++)
        length = file->path[i] == '/' ? i : length;
    memcpy(folder->path, file->path, length);
    struct statx status;
    if (!read_status(folder->path, &status) || device_of(&status) != file->device)
        return false;
    take_status(folder, &status, began_unix_us);
    folder->owner = file->owner;
    return true;
}

/* From the table of mounts, since asking the file itself would wait for one on a hung mount. */
static bool is_tmpfs(struct jg_tmpfs_finder *finder, pid_t pid, int64_t id)
{
    JG_EACH_ITEM (mount, &finder->mounts, const struct mount) {
        if (mount->id == id)
            return mount->is_tmpfs;
    }
    if (jg_read_path(&finder->text, "%s/proc/%d/mountinfo", jg_process_root(), pid) < 0)
        return false;
    struct mount mount = {.id = id};
    char *cursor = finder->text.data;
    for (const char *line; (line = strsep(&cursor, "\n"));) {
        if (jg_take_integer(&line) == id)
            mount.is_tmpfs = strstr(line, " - tmpfs ") || strstr(line, " - hugetlbfs ");
    }
    if (JG_ITEM_COUNT(&finder->mounts, struct mount) == MOST_MOUNTS)
        jg_buffer_clear(&finder->mounts);
    jg_buffer_add(&finder->mounts, &mount, sizeof mount);
    return mount.is_tmpfs;
}

/* Of an older file, the process has written no more than lies before its position. */
static int64_t written_kib(struct jg_tmpfs_finder *finder, pid_t pid, int64_t position)
{
    jg_read_path(&finder->text, "%s/proc/%d/io", jg_process_root(), pid);
    int64_t written = jg_or(jg_keyed_number(jg_buffer_text(&finder->text), "wchar:"), 0);
    return jg_clamp(position, 0, written) / JG_KIB;
}

static void take_descriptor(struct jg_tmpfs_finder *finder, pid_t pid, const char *number,
                            const char *path, struct jg_buffer *files)
{
    if (jg_read_path(&finder->text, "%s/proc/%d/fdinfo/%s", jg_process_root(), pid, number) < 0)
        return;
    const char *info = jg_buffer_text(&finder->text);
    const char *octal = strstr(info, "flags:");
    unsigned long flags = octal ? strtoul(octal + strlen("flags:"), NULL, 8) : O_RDONLY;
    bool has_moved = jg_keyed_number(info, "pos:") > 0;
    int64_t position = flags & O_APPEND ? 0 : jg_keyed_number(info, "pos:");
    bool writes = (flags & O_ACCMODE) != O_RDONLY;
    if ((!writes && !jg_text_ends(path, DELETED)) ||
        !(jg_text_starts(path, "/memfd:") ||
          is_tmpfs(finder, pid, jg_keyed_number(info, "mnt_id:"))))
        return;

    struct jg_tmpfs_file file = {.was_open = true, .was_written = writes && has_moved};
    struct statx status;
    snprintf(file.link, sizeof file.link, "/proc/%d/fd/%.16s", pid, number);
    /* The descriptor may be another file's by now. No tmpfs has a major number. */
    if (!read_status(file.link, &status) || !S_ISREG(status.stx_mode) || status.stx_dev_major != 0)
        return;
    take_status(&file, &status, finder->began_unix_us);
    jg_tmpfs_set_path(&file, path);
    jg_tmpfs_find_maker(&file, pid);
    /* A file without a name can have come to a fork only from its parent. */
    file.is_own |= file.is_new && status.stx_nlink == 0 && file.owner == geteuid();
    file.is_sure = file.is_own;
    if (!file.is_own)
        file.others_kib = jg_max(file.kib - written_kib(finder, pid, position), 0);
    jg_buffer_add(files, &file, sizeof file);
}

void jg_tmpfs_list_open(struct jg_tmpfs_finder *finder, pid_t pid, struct jg_buffer *files,
                        struct jg_buffer *sockets)
{
    char path[PATH_MAX];
    JG_AUTO_FOLDER folder = jg_open_folder("%s/proc/%d/fd", jg_process_root(), pid);
    for (const char *name; (name = jg_next_name(folder));) {
        ssize_t length = readlinkat(dirfd(folder), name, path, sizeof path - 1);
        path[jg_max(length, 0)] = '\0';
        bool is_device = jg_text_starts(path, "/dev/") && !jg_text_starts(path, "/dev/shm/");
        if (path[0] == '/' && !is_device)
            take_descriptor(finder, pid, name, path, files);
        else if (sockets && jg_text_starts(path, "socket:["))
            jg_buffer_add(sockets,
                          &(struct socket){strtoll(path + strlen("socket:["), NULL, 10), pid,
                                           (int)strtol(name, NULL, 10)},
                          sizeof(struct socket));
    }
}

static int by_inode(const void *a, const void *b)
{
    return JG_COMPARE(((const struct socket *)a)->inode, ((const struct socket *)b)->inode);
}

int64_t jg_tmpfs_count_queued(struct jg_tmpfs_finder *finder, struct jg_buffer *sockets)
{
    jg_buffer_sort(sockets, sizeof(struct socket), by_inode);
    int64_t count = 0, asked = 0, previous = 0;
    JG_EACH_ITEM (socket, sockets, const struct socket) {
        if (socket->inode != previous && asked++ < MOST_SOCKETS &&
            jg_read_path(&finder->text, "%s/proc/%d/fdinfo/%d", jg_process_root(), socket->pid,
                         socket->fd) == 0)
            count += jg_clamp(jg_keyed_number(finder->text.data, "scm_fds:"), 0, INT16_MAX);
        previous = socket->inode;
    }
    return count;
}

void jg_tmpfs_finder_free(struct jg_tmpfs_finder *finder)
{
    jg_buffer_free(&finder->mounts);
    jg_buffer_free(&finder->text);
}
