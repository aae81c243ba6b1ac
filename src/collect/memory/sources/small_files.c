#include "collect/memory/sources/small_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/number.h"
#include "base/text.h"

#define LONGEST_TRY_US (25 * JG_MILLISECOND)

enum {
    LEAST_WRITTEN_KIB = 2 << 10,
    /* A writer has written at least this part of what the job has. */
    WRITER_PARTS = 64,
    MOST_WRITERS = 8,
    MOST_DESCRIPTORS = 4096,
    /* It may open what it copies first. */
    NEXT_DESCRIPTORS = 2,
    /* Their common folder is then the top of a cache whose names are hashes. */
    ENOUGH_FILES = 4,
};

struct writer {
    int folder; /* of its descriptors */
    int next_fd;
};

/* Less what went to disk. */
static int64_t written_kib(struct jg_buffer *text, pid_t pid)
{
    if (jg_read_path(text, "/proc/%d/io", pid) < 0)
        return 0;
    int64_t all = jg_or(jg_keyed_number(text->data, "wchar:"), 0);
    return jg_max(all - jg_or(jg_keyed_number(text->data, "write_bytes:"), 0), 0) / JG_KIB;
}

static bool is_open(int folder, int fd, char name[16], struct stat *link)
{
    snprintf(name, 16, "%d", fd);
    return fstatat(folder, name, link, AT_SYMLINK_NOFOLLOW) == 0;
}

static struct writer open_writer(pid_t pid)
{
    struct writer writer = {.folder = jg_open("/proc/%d/fd", pid)};
    char name[16];
    struct stat link;
    while (writer.next_fd < MOST_DESCRIPTORS && is_open(writer.folder, writer.next_fd, name, &link))
        writer.next_fd++;
    /* The last may have been one of the brief ones. */
    writer.next_fd = (int)jg_max(writer.next_fd - 1, 0);
    return writer;
}

/* Whether the descriptor is that of a file in /dev/shm, for writing. */
static bool read_descriptor(int folder, int fd, struct jg_tmpfs_file *file)
{
    char name[16];
    struct stat status;
    *file = (struct jg_tmpfs_file){0};
    if (!is_open(folder, fd, name, &status) || !(status.st_mode & S_IWUSR) ||
        readlinkat(folder, name, file->path, sizeof file->path - 1) < 0 ||
        !jg_text_starts(file->path, "/dev/shm/") || fstatat(folder, name, &status, 0) < 0)
        return false;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->owner = status.st_uid;
    return status.st_nlink > 0;
}

static void poll_writers(struct jg_small_files *small_files, const struct writer *writers,
                         int count, int64_t began_unix_us, struct jg_buffer *files)
{
    int64_t until_us = jg_now_us() + LONGEST_TRY_US;
    struct jg_tmpfs_file file, folder;
    for (int turn = 0, found = 0; found < ENOUGH_FILES && jg_now_us() < until_us; turn++) {
        const struct writer *writer = &writers[turn % count];
        int fd = writer->next_fd + turn / count % (NEXT_DESCRIPTORS + 1);
        if (!read_descriptor(writer->folder, fd, &file) || file.inode == small_files->latest.inode)
            continue;
        if (jg_tmpfs_find_folder(&file, &small_files->latest, began_unix_us, &folder))
            jg_buffer_add(files, &folder, sizeof folder);
        small_files->latest = file;
        found++;
    }
}

int64_t jg_small_files_find_folders(struct jg_small_files *small_files,
                                    struct jg_tmpfs_finder *finder, const struct jg_buffer *pids,
                                    struct jg_buffer *files)
{
    int64_t kib = 0;
    JG_EACH_ITEM (pid, pids, const pid_t)
        kib += written_kib(&finder->text, *pid);
    if (kib < jg_max(2 * small_files->written_kib, LEAST_WRITTEN_KIB))
        return 0;
    small_files->written_kib = kib;
    int64_t began_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID);
    struct writer writers[MOST_WRITERS];
    int count = 0;
    /* Youngest first, since a parent's count includes the children that it has waited for. */
    for (size_t i = JG_ITEM_COUNT(pids, pid_t); i-- > 0 && count < MOST_WRITERS;) {
        pid_t pid = JG_ITEMS(pids, pid_t)[i];
        if (written_kib(&finder->text, pid) >= kib / WRITER_PARTS)
            writers[count++] = open_writer(pid);
    }
    if (count > 0)
        poll_writers(small_files, writers, count, finder->began_unix_us, files);
    while (count > 0)
        jg_close(&writers[--count].folder);
    return jg_clock_us(CLOCK_THREAD_CPUTIME_ID) - began_us;
}
