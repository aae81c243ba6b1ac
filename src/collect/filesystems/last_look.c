#include "collect/filesystems/last_look.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

/* A server that takes longer is taken to hang. */
#define REMOTE_PATIENCE_US (250 * JG_MILLISECOND)
#define LONGEST_SEARCH_US (150 * JG_MILLISECOND)

static void add_named(struct jg_filesystem_watch *watch, const struct jg_mount *mount,
                      const char *folder, size_t length, int64_t now_us)
{
    struct jg_volume volume;
    struct jg_watched_filesystem *watched =
        jg_volume_of_mount(mount, &volume) ? jg_filesystem_watch_add(watch, &volume, now_us) : NULL;
    if (!watched)
        return;
    watched->is_named = true;
    jg_filesystem_append_folder(&watched->filesystem, folder, length);
}

/* A word may be a whole script, so paths are looked for inside it. */
static void add_paths(struct jg_filesystem_watch *watch, const struct jg_mount_table *mounts,
                      const char *word, int64_t now_us)
{
    static const char separators[] = " \t\n=<>'\"();,|&";
    for (size_t length; *word; word += length + strspn(word + length, separators)) {
        length = strcspn(word, separators);
        char path[JG_PATH_BYTES];
        if (*word != '/' || length >= sizeof path || jg_text_starts(word, "/usr/"))
            continue;
        jg_text_copy(path, length + 1, word);
        const struct jg_mount *mount = jg_mount_of_path(mounts, path);
        size_t folder = (size_t)(strrchr(path, '/') - path);
        if (mount && strlen(mount->point) > folder)
            add_named(watch, mount, mount->point, strlen(mount->point), now_us);
        else
            add_named(watch, mount, path, folder, now_us);
    }
}

static void add_candidates(const struct jg_last_look *look, struct jg_filesystem_watch *watch,
                           int64_t now_us)
{
    JG_AUTO_MOUNT_TABLE mounts = {0};
    jg_mount_table_read(&mounts, "self");
    char here[JG_PATH_BYTES] = "";
    if (readlink("/proc/self/cwd", here, sizeof here - 1) > 0)
        add_named(watch, jg_mount_of_path(&mounts, here), here, strlen(here), now_us);
    JG_EACH_STRING (word, look->command) {
        if (word != look->command->data)
            add_paths(watch, &mounts, word, now_us);
    }
    const char *temporary = getenv("TMPDIR");
    temporary = temporary && *temporary == '/' ? temporary : "/tmp";
    add_named(watch, jg_mount_of_path(&mounts, temporary), temporary, strlen(temporary), now_us);
    /* The latest mounts are the likeliest to be the job's. */
    for (size_t i = JG_ITEM_COUNT(&mounts.mounts, struct jg_mount); i-- > 0;) {
        const struct jg_mount *mount = &JG_ITEMS(&mounts.mounts, struct jg_mount)[i];
        struct jg_volume volume;
        if (!jg_volume_of_mount(mount, &volume) || !volume.is_local ||
            jg_mount_of_path(&mounts, mount->point) != mount)
            continue;
        if (strlen(here) > 1 && jg_text_starts(mount->point, here) &&
            mount->point[strlen(here)] == '/')
            add_named(watch, mount, mount->point, strlen(mount->point), now_us);
        else if (watch->written_kib > 0)
            jg_filesystem_watch_add(watch, &volume, now_us);
    }
}

/* By the errand's start, so that one which has hung for long is not waited for. */
static int64_t deadline_of(const struct jg_last_look *look, const struct jg_filesystem *filesystem,
                           int64_t work_us)
{
    if (!filesystem->errand || (!filesystem->place.volume.is_local && !look->has_failed))
        return 0;
    int64_t patience_us = filesystem->place.volume.is_local ? JG_SECOND : REMOTE_PATIENCE_US;
    return jg_min(look->deadline_us,
                  jg_errand_started_us(filesystem->errand) + work_us + patience_us);
}

static void read_rooms(const struct jg_last_look *look, struct jg_filesystem_watch *watch,
                       struct jg_frame *frame)
{
    JG_EACH_ITEM (watched, &watch->all, struct jg_watched_filesystem) {
        struct jg_filesystem *filesystem = &watched->filesystem;
        jg_filesystem_watch_take(watch, watched, frame, deadline_of(look, filesystem, 0));
        if (!filesystem->errand && (look->has_failed || filesystem->place.volume.is_local))
            jg_filesystem_watch_ask(watch, watched, frame->time_us);
    }
    /* Those that may hang come last. */
    for (int is_local = 1; is_local >= 0; is_local--) {
        JG_EACH_ITEM (watched, &watch->all, struct jg_watched_filesystem) {
            if (watched->filesystem.place.volume.is_local == is_local)
                jg_filesystem_watch_take(watch, watched, frame,
                                         deadline_of(look, &watched->filesystem, 0));
        }
    }
}

static bool is_full(const struct jg_room *room)
{
    return jg_is_out_of_space(room->free_kib, room->size_kib) ||
           jg_is_out_of_inodes(room->free_inodes);
}

static struct jg_filesystem_record describe(const struct jg_filesystem_watch *watch,
                                            const struct jg_watched_filesystem *watched)
{
    const struct jg_room *room = &watched->filesystem.room;
    struct jg_filesystem_record record;
    jg_fields_reset(jg_filesystem_record_fields, &record);
    jg_text_copy(record.mount, sizeof record.mount, watched->filesystem.place.volume.point);
    jg_text_copy(record.process, sizeof record.process, watched->process);
    record.is_named = watched->is_named ? 1 : JG_UNKNOWN;
    record.written_us = watched->written_us;
    record.pid = watched->writer ? watched->writer : JG_UNKNOWN;
    if (!watched->filesystem.has_room)
        return record;
    record.size_kib = room->size_kib;
    record.free_kib = room->free_kib;
    record.inodes = room->inodes;
    record.free_inodes = room->free_inodes;
    record.is_quota = room->is_quota ? 1 : JG_UNKNOWN;
    record.is_inode_quota = room->is_inode_quota ? 1 : JG_UNKNOWN;
    record.first_free_kib = watched->first_free_kib;
    record.low_free_kib = watched->low.free_kib;
    record.least_after_kib = watch->written_kib - watched->low.taken_kib;
    record.most_after_kib = watch->written_kib - watched->low.asked_kib;
    return record;
}

static void add_files(struct jg_last_look *look, const struct jg_new_files *files,
                      int64_t written_kib, struct jg_filesystem_record *record)
{
    record->new_files = files->count;
    record->new_kib = files->kib;
    record->seen_kib = files->seen_kib;
    if (files->count > 0)
        record->changed_us = files->latest_unix_us - look->started_unix_us;
    record->largest_kib = files->largest_kib;
    record->is_largest_seen = files->is_largest_seen ? 1 : JG_UNKNOWN;
    jg_text_copy(record->largest, sizeof record->largest, files->largest);
    bool is_own = files->is_capped_seen || written_kib >= look->file_size_limit / JG_KIB;
    if (!files->capped[0] || !is_own)
        return;
    jg_text_copy(look->capped_file, sizeof look->capped_file, files->capped);
    look->capped_us = files->capped_unix_us - look->started_unix_us;
}

void jg_take_last_look(struct jg_last_look *look, struct jg_filesystem_watch *watch,
                       struct jg_frame *frame)
{
    if (look->has_failed)
        add_candidates(look, watch, frame->time_us);
    read_rooms(look, watch, frame);
    if (!look->has_failed)
        return;
    struct jg_file_search search = {.since_unix_us = look->started_unix_us,
                                    .deadline_us = jg_now_us() + LONGEST_SEARCH_US,
                                    .size_limit = look->file_size_limit};
    bool is_searched[JG_MOST_FILESYSTEMS] = {0}, *next = is_searched;
    JG_EACH_ITEM (watched, &watch->all, struct jg_watched_filesystem) {
        struct jg_filesystem *filesystem = &watched->filesystem;
        bool has_filled = filesystem->has_room && is_full(&filesystem->room);
        bool may_be_capped =
            look->file_size_limit > 0 &&
            (watched->writer || watch->written_kib >= look->file_size_limit / JG_KIB);
        *next = !filesystem->errand && (has_filled || may_be_capped);
        if (*next++)
            jg_filesystem_ask_files(filesystem, search, has_filled);
    }
    next = is_searched;
    JG_EACH_ITEM (watched, &watch->all, struct jg_watched_filesystem) {
        struct jg_filesystem *filesystem = &watched->filesystem;
        struct jg_filesystem_record record = describe(watch, watched);
        int64_t changed_us = filesystem->room.changed_unix_us - look->started_unix_us;
        record.folder_changed_us = changed_us >= 0 ? changed_us : JG_UNKNOWN;
        struct jg_new_files files = {0};
        if (*next++ && jg_filesystem_take_files(
                           filesystem, deadline_of(look, filesystem, LONGEST_SEARCH_US), &files))
            add_files(look, &files, watch->written_kib, &record);
        bool may_have_filled = is_full(&filesystem->room) ||
                               (jg_known(record.folder_changed_us) && watch->written_kib > 0);
        if (watched->writer || files.count > 0 ||
            (watched->is_named && filesystem->has_room && may_have_filled))
            jg_buffer_add(&look->records, &record, sizeof record);
    }
}
