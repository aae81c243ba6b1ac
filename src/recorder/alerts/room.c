#include "recorder/alerts/room.h"

#include "base/clock.h"
#include "base/units.h"
#include "recording/system_limits.h"

/* A burst of writing is no trend while much is left: of the whole, and of the room that there was.
 */
#define SHARE_OF_SIZE 0.2
#define SHARE_OF_ROOM 0.5

struct mark {
    int64_t time_us;
    double left, written_bytes;
};

/* Of a filesystem's space, or of its inodes. */
struct watch {
    int series, size_series, quota_series;
    bool is_of_inodes;
    double most;
    struct mark marks[2]; /* the rate is taken from the first, which the second will replace */
    struct jg_episode episode;
};

static void find_watches(struct jg_room_watch *room, const struct jg_frame *frame)
{
    for (; room->known_series < frame->count; room->known_series++) {
        const struct jg_series *series = &frame->series[room->known_series];
        if (series->metric == JG_IO_WRITTEN && series->scope == JG_TREE)
            room->written_series = room->known_series;
        if (series->metric != JG_SPACE_FREE && series->metric != JG_INODES_FREE)
            continue;
        bool is_of_inodes = series->metric == JG_INODES_FREE;
        struct watch watch = {
            .series = room->known_series,
            .size_series =
                is_of_inodes ? -1 : jg_frame_find_on(frame, JG_SPACE_SIZE, series->device),
            .quota_series =
                is_of_inodes ? -1 : jg_frame_find_on(frame, JG_SPACE_QUOTA, series->device),
            .is_of_inodes = is_of_inodes,
            .most = NAN};
        jg_buffer_add(&room->watches, &watch, sizeof watch);
    }
}

static void raise_alert(const struct watch *watch, const struct jg_alert_context *judge,
                        const struct jg_frame *frame, double seconds_left)
{
    const char *mount = frame->series[watch->series].device;
    double left = jg_frame_value(frame, watch->series);
    JG_AUTO_BUFFER text = {0};
    if (watch->is_of_inodes)
        jg_buffer_printf(&text, "%s has inodes for %.0f more files", mount, left);
    else
        jg_buffer_printf(&text, "%s%s has %s left of %s",
                         isnan(jg_frame_value(frame, watch->quota_series)) ? "" : "The quota on ",
                         mount, jg_format_size(left).text,
                         jg_format_size(jg_frame_value(frame, watch->size_series)).text);
    if (seconds_left > 0)
        jg_buffer_printf(&text, ", and at this rate will be full in %s",
                         jg_format_duration(seconds_left).text);
    jg_episode_raise(&watch->episode, judge, "%s.%s", jg_buffer_text(&text),
                     watch->episode.is_others ? " The job has written little of that." : "");
}

static void judge_watch(struct watch *watch, const struct jg_alert_context *judge,
                        const struct jg_frame *frame, double written_bytes)
{
    double threshold = judge->settings->thresholds[JG_DISK_FULL];
    struct mark now = {judge->now_us, jg_frame_value(frame, watch->series), written_bytes};
    if (isnan(now.left))
        return;
    if (isnan(watch->most) || now.left > watch->marks[0].left)
        watch->marks[0] = watch->marks[1] = now;
    if (jg_seconds(now.time_us - watch->marks[1].time_us) >= threshold / 2) {
        watch->marks[0] = watch->marks[1];
        watch->marks[1] = now;
    }
    watch->most = jg_larger(watch->most, now.left);
    const struct mark *from = &watch->marks[0];
    double fall = from->left - now.left;
    double size = jg_larger(jg_frame_value(frame, watch->size_series), watch->most);
    double low = jg_smaller(SHARE_OF_SIZE * size, SHARE_OF_ROOM * watch->most);
    bool is_full = watch->is_of_inodes
                       ? jg_is_out_of_inodes((int64_t)now.left)
                       : jg_is_out_of_space((int64_t)(now.left / JG_KIB), (int64_t)(size / JG_KIB));
    double seconds_left = is_full    ? 0
                          : fall > 0 ? now.left / fall * jg_seconds(now.time_us - from->time_us)
                                     : INFINITY;
    double written = written_bytes - from->written_bytes;
    /* Without a fall, it was full when the job was first seen to write there. */
    bool is_own = fall > 0 ? (watch->is_of_inodes ? written > 0 : written >= fall / 2)
                           : written_bytes >= size / 2;
    struct jg_alert_condition condition = {
        JG_DISK_FULL, frame->series[watch->series].device,
        is_full || (now.left <= low && seconds_left <= threshold),
        !is_full && (now.left > 2 * low || seconds_left > 4 * threshold), !is_own};
    if (jg_episode_begins(&watch->episode, judge, condition))
        raise_alert(watch, judge, frame, seconds_left);
}

void jg_room_judge(struct jg_room_watch *room, const struct jg_alert_context *judge,
                   const struct jg_frame *frame)
{
    find_watches(room, frame);
    JG_EACH_ITEM (watch, &room->watches, struct watch)
        judge_watch(watch, judge, frame,
                    room->written_series > 0 ? jg_frame_value(frame, room->written_series) : NAN);
}

void jg_room_rearm(struct jg_room_watch *room)
{
    JG_EACH_ITEM (watch, &room->watches, struct watch)
        watch->episode = (struct jg_episode){0};
}
