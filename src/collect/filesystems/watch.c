#include "collect/filesystems/watch.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/secrets.h"
#include "base/text.h"

#define WRITING_PAUSE_US (5 * JG_SECOND)
#define IDLE_PAUSE_US (30 * JG_SECOND)
#define FIRST_PAUSE_US (100 * JG_MILLISECOND)
#define US_PER_QUESTION (2 * JG_SECOND)

enum {
    /* A question to Lustre goes to each of its servers, and a job may have thousands of ranks. */
    REMOTE_PAUSES = 6,
    READINGS_BEFORE_FULL = 8,
    MOST_QUICK_QUESTIONS = 200,
    /* Others change the room all the time, which must not enlarge every sample. */
    NOTABLE_PARTS = 500,
};

struct jg_watched_filesystem *jg_filesystem_watch_add(struct jg_filesystem_watch *watch,
                                                      const struct jg_volume *volume,
                                                      int64_t now_us)
{
    JG_EACH_ITEM (watched, &watch->all, struct jg_watched_filesystem) {
        if (strcmp(watched->filesystem.place.volume.device, volume->device) == 0)
            return watched;
    }
    struct jg_watched_filesystem added = {.found_us = now_us,
                                          .asked_us = JG_UNKNOWN,
                                          .written_us = JG_UNKNOWN,
                                          .first_free_kib = JG_UNKNOWN,
                                          .until_full_us = INT64_MAX,
                                          .free_series = -1};
    jg_filesystem_init(&added.filesystem, volume);
    return JG_ITEM_COUNT(&watch->all, struct jg_watched_filesystem) < JG_MOST_FILESYSTEMS
               ? jg_buffer_push(&watch->all, &added, sizeof added)
               : NULL;
}

static void take_file(struct jg_filesystem_watch *watch, const struct jg_written_file *file,
                      const struct jg_member *writer, int64_t now_us)
{
    struct jg_watched_filesystem *watched = jg_filesystem_watch_add(watch, &file->volume, now_us);
    if (!watched)
        return;
    struct jg_filesystem *filesystem = &watched->filesystem;
    jg_filesystem_add_folder(filesystem, file->path,
                             (size_t)(strrchr(file->path, '/') - file->path));
    jg_seen_files_add(&filesystem->seen, file->path);
    filesystem->place.root_pid = file->is_foreign ? writer->pid : 0;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", writer->pid);
    struct stat owner;
    if (watched->writer != writer->pid && geteuid() == 0 && stat(path, &owner) == 0) {
        filesystem->place.user = owner.st_uid;
        filesystem->place.group = owner.st_gid;
    }
    watched->writer = writer->pid;
    watched->is_open = true;
    watched->writer_bytes = jg_bytes_written_by(writer);
    watched->written_us = now_us;
    jg_text_copy(watched->process, sizeof watched->process, writer->stat.name);
}

static void follow_writers(struct jg_filesystem_watch *watch, const struct jg_members *members,
                           int64_t now_us)
{
    jg_buffer_clear(&watch->files);
    const struct jg_member *listed =
        jg_writers_list_next(&watch->writers, members, now_us, &watch->files);
    JG_EACH_ITEM (watched, &watch->all, struct jg_watched_filesystem) {
        const struct jg_member *writer = jg_members_find(members, watched->writer);
        watched->is_open &= writer && writer != listed;
        if (watched->is_open && jg_bytes_written_by(writer) > watched->writer_bytes) {
            watched->writer_bytes = jg_bytes_written_by(writer);
            watched->written_us = now_us;
        }
    }
    JG_EACH_ITEM (file, &watch->files, const struct jg_written_file)
        take_file(watch, file, listed, now_us);
}

/* A long name keeps its end, and a slash before it. */
static void add_series(struct jg_watched_filesystem *watched, struct jg_frame *frame)
{
    char point[JG_PATH_BYTES], device[sizeof frame->series->device];
    jg_text_copy(point, sizeof point, watched->filesystem.place.volume.point);
    jg_mask_text(point);
    size_t length = strlen(point);
    if (length < sizeof device)
        jg_text_copy(device, sizeof device, point);
    else
        snprintf(device, sizeof device, "/...%.*s", (int)(sizeof device - sizeof "/..."),
                 point + length - (sizeof device - sizeof "/..."));
    watched->free_series = jg_frame_add_on(frame, JG_SPACE_FREE, device);
    watched->size_series = jg_frame_add_on(frame, JG_SPACE_SIZE, device);
    watched->quota_series = jg_frame_add_on(frame, JG_SPACE_QUOTA, device);
    watched->inodes_series = jg_frame_add_on(frame, JG_INODES_FREE, device);
}

static void publish(struct jg_frame *frame, int series, int64_t value)
{
    int64_t before = jg_frame_get(frame, series);
    if (frame->is_last || !jg_known(before) || !jg_known(value) ||
        jg_distance(value, before) > before / NOTABLE_PARTS)
        jg_frame_set(frame, series, value);
}

static int64_t time_to_use_up(int64_t before, int64_t now, int64_t span_us)
{
    if (!jg_known(before) || !jg_known(now) || now >= before || now == 0)
        return INT64_MAX;
    return (int64_t)jg_smaller((double)now / (double)(before - now) * (double)span_us,
                               (double)(INT64_MAX / 2));
}

bool jg_filesystem_watch_take(const struct jg_filesystem_watch *watch,
                              struct jg_watched_filesystem *watched, struct jg_frame *frame,
                              int64_t deadline_us)
{
    bool is_first = !watched->filesystem.has_room;
    if (!jg_filesystem_take_room(&watched->filesystem, deadline_us))
        return false;
    const struct jg_room *room = &watched->filesystem.room;
    struct jg_room_reading before = watched->latest, *low = &watched->low;
    watched->latest = (struct jg_room_reading){room->free_kib, room->free_inodes, watched->asked_us,
                                               watched->asked_kib, watch->written_kib};
    int64_t span_us = watched->asked_us - before.asked_us;
    if (!is_first)
        watched->until_full_us =
            jg_min(time_to_use_up(before.free_kib, room->free_kib, span_us),
                   time_to_use_up(before.free_inodes, room->free_inodes, span_us));
    /* A job that is refused may delete what it wrote, so the lowest reading stands until the job
     * has written more than fitted then. */
    if (is_first || room->free_kib <= low->free_kib ||
        watched->asked_kib - low->taken_kib > 2 * low->free_kib + JG_KIB)
        *low = watched->latest;
    if (is_first && !frame->is_last)
        watched->first_free_kib = room->free_kib;
    if (!watched->writer)
        return true;
    if (watched->free_series < 0)
        add_series(watched, frame);
    publish(frame, watched->free_series, room->free_kib);
    publish(frame, watched->size_series, room->size_kib);
    publish(frame, watched->quota_series, room->is_quota ? room->size_kib : JG_UNKNOWN);
    publish(frame, watched->inodes_series, room->free_inodes);
    return true;
}

void jg_filesystem_watch_ask(const struct jg_filesystem_watch *watch,
                             struct jg_watched_filesystem *watched, int64_t now_us)
{
    watched->asked_us = now_us;
    watched->asked_kib = watch->written_kib;
    jg_filesystem_ask_room(&watched->filesystem);
}

static bool is_due(struct jg_filesystem_watch *watch, const struct jg_watched_filesystem *watched,
                   int64_t now_us)
{
    if (!jg_known(watched->asked_us))
        return true;
    int64_t written_kib = watch->written_kib - watched->asked_kib;
    int64_t since_us = now_us - watched->asked_us;
    int64_t pause_us = written_kib > 0 ? WRITING_PAUSE_US : IDLE_PAUSE_US;
    pause_us = watched->filesystem.place.volume.is_local
                   ? jg_clamp(watched->asked_us - watched->found_us, FIRST_PAUSE_US, pause_us)
                   : pause_us * REMOTE_PAUSES;
    if (since_us >= jg_pause_for_period(pause_us))
        return true;
    bool is_filling = since_us >= watched->until_full_us / READINGS_BEFORE_FULL ||
                      (watched->filesystem.has_room &&
                       written_kib > watched->latest.free_kib / READINGS_BEFORE_FULL);
    if (!is_filling || jg_budget_left(&watch->questions, now_us) <= 0)
        return false;
    watch->questions.spent++;
    return true;
}

void jg_filesystem_watch_update(struct jg_filesystem_watch *watch, const struct jg_members *members,
                                struct jg_frame *frame)
{
    if (!watch->has_begun) {
        watch->written_series = jg_frame_find(frame, JG_IO_WRITTEN, JG_TREE);
        watch->questions =
            (struct jg_budget){.most = MOST_QUICK_QUESTIONS, .us_per_unit = US_PER_QUESTION};
    }
    watch->has_begun = true;
    double bytes = jg_larger(jg_frame_value(frame, watch->written_series), 0);
    watch->written_kib = (int64_t)(bytes / JG_KIB);
    watch->wanted_gap_us = INT64_MAX;
    if (frame->is_last)
        return;
    if (!frame->is_job_unchanged)
        follow_writers(watch, members, frame->time_us);
    JG_EACH_ITEM (watched, &watch->all, struct jg_watched_filesystem) {
        jg_filesystem_watch_take(watch, watched, frame, 0);
        if (!watched->filesystem.errand && is_due(watch, watched, frame->time_us))
            jg_filesystem_watch_ask(watch, watched, frame->time_us);
        if (watched->until_full_us < INT64_MAX &&
            frame->time_us - watched->latest.asked_us < 2 * watched->until_full_us)
            watch->wanted_gap_us =
                jg_min(watch->wanted_gap_us, watched->until_full_us / READINGS_BEFORE_FULL);
    }
}

void jg_filesystem_watch_free(struct jg_filesystem_watch *watch)
{
    JG_EACH_ITEM (watched, &watch->all, struct jg_watched_filesystem)
        jg_errand_drop(&watched->filesystem.errand);
    jg_buffer_free(&watch->all);
    jg_buffer_free(&watch->files);
    jg_writers_free(&watch->writers);
}
