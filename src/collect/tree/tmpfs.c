#include "collect/tree/tmpfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/number.h"
#include "base/text.h"

#define DELETED " (deleted)"

enum {
    BLOCKS_PER_KIB = 2,
    MOST_MOUNTS = 256,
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
static bool is_new(const struct statx *status, int64_t began_unix_us)
{
    bool has_birth = status->stx_mask & STATX_BTIME;
    struct statx_timestamp time = has_birth ? status->stx_btime : status->stx_mtime;
    return (has_birth || S_ISREG(status->stx_mode)) &&
           (double)time.tv_sec * JG_SECOND + time.tv_nsec / 1000.0 >= (double)began_unix_us;
}

static void take_status(struct jg_tmpfs_file *file, const struct statx *status,
                        int64_t began_unix_us)
{
    file->device = device_of(status);
    file->inode = status->stx_ino;
    file->owner = status->stx_uid;
    file->is_new = is_new(status, began_unix_us);
    if (!file->is_folder)
        file->kib = (int64_t)(status->stx_blocks / BLOCKS_PER_KIB);
    file->others_kib = jg_min(file->others_kib, file->kib);
}

void jg_tmpfs_set_path(struct jg_tmpfs_file *file, const char *path)
{
    size_t length = strlen(path);
    bool is_deleted =
        length >= strlen(DELETED) && strcmp(path + length - strlen(DELETED), DELETED) == 0;
    bool is_usable = path[0] == '/' && !is_deleted && length < sizeof file->path;
    jg_text_copy(file->path, sizeof file->path, is_usable ? path : "");
}

static bool leads_to(const char *path, const struct jg_tmpfs_file *file, struct statx *status)
{
    return read_status(path, status) && status->stx_ino == file->inode &&
           device_of(status) == file->device;
}

/* Programs write a file under one name, and give it another when it is whole. */
static void follow_rename(struct jg_tmpfs_file *file, int *entries_left)
{
    char *slash = strrchr(file->path, '/');
    if (!slash)
        return;
    char path[PATH_MAX] = "";
    *slash = '\0';
    DIR *folder = *entries_left > 0 ? opendir(file->path) : NULL;
    for (struct dirent *entry;
         folder && !path[0] && (*entries_left)-- > 0 && (entry = readdir(folder));) {
        if (entry->d_ino == file->inode)
            snprintf(path, sizeof path, "%s/%s", file->path, entry->d_name);
    }
    if (folder)
        closedir(folder);
    jg_tmpfs_set_path(file, path);
}

bool jg_tmpfs_measure(struct jg_tmpfs_file *file, int64_t began_unix_us, int *entries_left)
{
    struct statx status;
    bool found = leads_to(file->path, file, &status);
    if (!found) {
        follow_rename(file, entries_left);
        found = leads_to(file->path, file, &status) || leads_to(file->link, file, &status);
    }
    if (found)
        take_status(file, &status, began_unix_us);
    return found;
}

bool jg_tmpfs_find_new_folder(const struct jg_tmpfs_file *file, int64_t began_unix_us,
                              struct jg_tmpfs_file *folder)
{
    struct jg_tmpfs_file above = {.is_folder = true};
    jg_text_copy(above.path, sizeof above.path, file->path);
    bool found = false;
    struct statx status;
    for (char *slash; (slash = strrchr(above.path, '/'));) {
        struct jg_tmpfs_file below = above;
        *slash = '\0';
        /* The top of a mount is everybody's, however new. */
        if (!read_status(above.path, &status) || device_of(&status) != file->device)
            break;
        if (below.is_new) {
            *folder = below;
            found = true;
        }
        take_status(&above, &status, began_unix_us);
        if (!above.is_new || above.owner != file->owner)
            break;
    }
    return found;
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
            mount.is_tmpfs = strstr(line, " - tmpfs ") != NULL;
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
    int64_t position = flags & O_APPEND ? 0 : jg_keyed_number(info, "pos:");
    if ((flags & O_ACCMODE) == O_RDONLY ||
        !(jg_text_starts(path, "/memfd:") ||
          is_tmpfs(finder, pid, jg_keyed_number(info, "mnt_id:"))))
        return;

    struct jg_tmpfs_file file = {.was_open = true};
    struct statx status;
    snprintf(file.link, sizeof file.link, "/proc/%d/fd/%.16s", pid, number);
    /* The descriptor may be another file's by now. No tmpfs has a major number. */
    if (!read_status(file.link, &status) || !S_ISREG(status.stx_mode) || status.stx_dev_major != 0)
        return;
    take_status(&file, &status, finder->began_unix_us);
    jg_tmpfs_set_path(&file, path);
    if (!file.is_new)
        file.others_kib = jg_max(file.kib - written_kib(finder, pid, position), 0);
    jg_buffer_add(files, &file, sizeof file);
}

void jg_tmpfs_list_open(struct jg_tmpfs_finder *finder, pid_t pid, struct jg_buffer *files)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/%d/fd", jg_process_root(), pid);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        ssize_t length = entry->d_name[0] == '.'
                             ? 0
                             : readlinkat(dirfd(folder), entry->d_name, path, sizeof path - 1);
        path[jg_max(length, 0)] = '\0';
        bool is_device = jg_text_starts(path, "/dev/") && !jg_text_starts(path, "/dev/shm/");
        if (path[0] == '/' && !is_device)
            take_descriptor(finder, pid, entry->d_name, path, files);
    }
    closedir(folder);
}

void jg_tmpfs_finder_free(struct jg_tmpfs_finder *finder)
{
    jg_buffer_free(&finder->mounts);
    jg_buffer_free(&finder->text);
}
