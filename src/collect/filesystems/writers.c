#include "collect/filesystems/writers.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

#define LIST_EVERY_US (2 * JG_SECOND)
/* 0.01% of a core. */
#define BUDGET_US (5 * JG_MILLISECOND)
#define US_PER_BUDGET_US 10000

enum {
    MOST_DESCRIPTORS = 1024,
    MOST_FILES = 64,
};

struct listing {
    struct jg_writers *writers;
    pid_t pid;
    bool has_read_own, has_read_its;
    struct jg_mount_table its_mounts;
};

int64_t jg_bytes_written_by(const struct jg_member *member)
{
    const int64_t *counts = member->stat.own.of;
    return jg_max(counts[JG_COUNT_IO_WRITTEN], counts[JG_COUNT_DISK_WRITTEN]);
}

/* Ids are used again after an unmount, so the path must fit too. */
static const struct jg_mount *find_own_mount(struct listing *listing, int64_t id, const char *path)
{
    struct jg_mount_table *table = &listing->writers->own_mounts;
    const struct jg_mount *mount = jg_mount_with_id(table, id);
    if (mount && jg_text_starts(path, mount->point))
        return mount;
    if (!listing->has_read_own)
        jg_mount_table_read(table, "self");
    listing->has_read_own = true;
    return jg_mount_with_id(table, id);
}

/* A container's mounts are mostly ours under other names, and ours outlast the process. */
static bool find_volume(struct listing *listing, int64_t id, struct jg_written_file *file)
{
    const struct jg_mount *mount = find_own_mount(listing, id, file->path);
    if (mount)
        return jg_volume_of_mount(mount, &file->volume);
    char process[16];
    snprintf(process, sizeof process, "%d", listing->pid);
    if (!listing->has_read_its)
        jg_mount_table_read(&listing->its_mounts, process);
    listing->has_read_its = true;
    mount = jg_mount_with_id(&listing->its_mounts, id);
    const struct jg_mount *own =
        mount ? jg_mount_translate(&listing->writers->own_mounts, mount, file->path) : NULL;
    file->is_foreign = !own;
    return jg_volume_of_mount(own ? own : mount, &file->volume);
}

static bool may_hold_data(const char *path)
{
    return path[0] == '/' && !jg_text_starts(path, "/memfd:") &&
           (!jg_text_starts(path, "/dev/") || jg_text_starts(path, "/dev/shm/"));
}

static void list_files(struct listing *listing, struct jg_buffer *files)
{
    struct jg_buffer *text = &listing->writers->text;
    JG_AUTO_FOLDER folder = jg_open_folder("/proc/%d/fd", listing->pid);
    const char *name;
    for (int i = 0; i < MOST_DESCRIPTORS && (name = jg_next_name(folder)) &&
                    JG_ITEM_COUNT(files, struct jg_written_file) < MOST_FILES;
         i++) {
        struct jg_written_file file = {0};
        struct stat link;
        if (readlinkat(dirfd(folder), name, file.path, sizeof file.path - 1) > 0 &&
            may_hold_data(file.path) &&
            fstatat(dirfd(folder), name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
            link.st_mode & S_IWUSR &&
            jg_read_path(text, "/proc/%d/fdinfo/%s", listing->pid, name) == 0 &&
            find_volume(listing, jg_keyed_number(text->data, "mnt_id:"), &file))
            jg_buffer_add(files, &file, sizeof file);
    }
}

/* What it has written since its last turn, if another is due. */
static int64_t unlisted_bytes(const struct jg_writers *writers, const struct jg_member *member,
                              int64_t now_us)
{
    const struct jg_writer_slot *slot = &writers->slots[member->pid % JG_WRITER_SLOTS];
    int64_t bytes = jg_bytes_written_by(member);
    if (slot->pid != member->pid)
        return bytes;
    bool is_due = bytes / 2 >= slot->bytes || now_us - slot->listed_us >= LIST_EVERY_US;
    return is_due ? bytes - slot->bytes : 0;
}

const struct jg_member *jg_writers_list_next(struct jg_writers *writers,
                                             const struct jg_members *members, int64_t now_us,
                                             struct jg_buffer *files)
{
    const struct jg_member *best = NULL;
    int64_t most = 0;
    JG_EACH_MEMBER (member, members) {
        int64_t bytes = jg_member_is_alive(member) ? unlisted_bytes(writers, member, now_us) : 0;
        best = bytes > most ? member : best;
        most = jg_max(most, bytes);
    }
    writers->budget.most = BUDGET_US;
    writers->budget.us_per_unit = US_PER_BUDGET_US;
    if (!best || jg_budget_left(&writers->budget, now_us) <= 0)
        return NULL;
    int64_t began_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID);
    writers->slots[best->pid % JG_WRITER_SLOTS] =
        (struct jg_writer_slot){best->pid, jg_bytes_written_by(best), now_us};
    struct listing listing = {.writers = writers, .pid = best->pid};
    list_files(&listing, files);
    jg_mount_table_free(&listing.its_mounts);
    writers->budget.spent += jg_clock_us(CLOCK_THREAD_CPUTIME_ID) - began_us;
    return best;
}

void jg_writers_free(struct jg_writers *writers)
{
    jg_mount_table_free(&writers->own_mounts);
    jg_buffer_free(&writers->text);
}
