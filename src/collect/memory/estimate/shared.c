#include "collect/memory/estimate/shared.h"

#define IN_USE_FOR_US (500 * JG_MILLISECOND)

enum {
    /* More than the semaphores and barriers of a job that shares no data. */
    NOTABLE_KIB = 2 << 10
};

int64_t jg_shared_step(struct jg_shared *shared, const struct jg_process_reading *before,
                       const struct jg_process_reading *after, const struct jg_step *step)
{
    int64_t mapped = after->shared + after->huge - before->shared - before->huge;
    /* A mapping may end without ever having been touched by this process. */
    int64_t unmapped = before->virtual_size - after->virtual_size + jg_min(step->growth, 0);
    shared->dropped += jg_max(jg_max(-mapped, unmapped), 0);
    shared->has_new_mapping |= after->virtual_size > before->virtual_size;
    /* It may have let go between its counters and the look that followed them. */
    int64_t missed = before->is_running ? jg_clamp(-mapped, 0, shared->missed) : 0;
    shared->missed -= missed;
    shared->filled += missed;
    if (after->has_ended || mapped < 0)
        shared->leaving += step->unexplained + jg_min(jg_max(-mapped, 0), shared->filled);
    if (after->is_fork && !after->has_ended) {
        shared->forks_grew += jg_max(step->growth, 0) + jg_max(mapped, 0);
        shared->forks_grew_shared += jg_max(mapped, 0);
    }
    return mapped;
}

static void take_look(struct jg_shared *shared, const struct jg_objects_reading *objects)
{
    int64_t total = jg_parts_sum(shared->sure);
    int64_t unaccounted = shared->filled + shared->at_look - total;

    int64_t room = objects->queued_kib_each > 0 || objects->queued_count == 0
                       ? objects->queued_count * objects->queued_kib_each
                       : INT64_MAX;
    shared->queued.most = jg_clamp(shared->queued.most + unaccounted, 0, room);
    shared->queued.likely = objects->queued_kib_each > 0 ? shared->queued.most : 0;

    /* What a lost object held may wait in a socket, but has not moved to a segment. */
    unaccounted -= jg_clamp(objects->lost, 0, jg_max(unaccounted, 0));
    /* An object that has just lost its last descriptor may have been filled to the end. */
    int64_t left = jg_min(unaccounted,
                          shared->leaving + jg_max(objects->closed_room - shared->room_at_look, 0));
    shared->left.most = jg_clamp(shared->left.most + left, 0, objects->closed_room);
    shared->left.likely = (int64_t)((double)shared->left.most * (double)shared->forks_grew_shared /
                                    (double)jg_max(shared->forks_grew, 1));
    shared->missed = jg_max(unaccounted - left, 0);
    shared->filled = shared->dropped = 0;
    /* What only a process's counter showed, it let go of before the look. */
    shared->leaving =
        jg_max(shared->sure.shared - objects->mapped - objects->segments - objects->lost, 0);
    shared->at_look = total;
    shared->room_at_look = objects->closed_room;
}

void jg_shared_take(struct jg_shared *shared, const struct jg_objects_reading *objects,
                    const struct jg_buffer *processes, int64_t now_us)
{
    struct jg_parts resident = {0};
    JG_EACH_ITEM (process, processes, const struct jg_process) {
        resident.shared = jg_max(resident.shared, process->now.shared);
        resident.huge = jg_max(resident.huge, process->now.huge);
    }
    int64_t dropped = objects->is_look ? 0 : shared->dropped;
    int64_t mapped = objects->mapped + jg_max(objects->segments - dropped, 0);
    /* What has been mapped since the last look may be of any of the files. */
    shared->has_new_mapping &= !objects->is_look;
    int64_t at_least = objects->is_aliased || shared->has_new_mapping ? 0 : resident.shared;
    int64_t total = jg_max(mapped + objects->unmapped, at_least);
    mapped = jg_max(mapped, at_least);
    shared->sure =
        (struct jg_parts){.shared = mapped,
                          .tmpfs = total - mapped,
                          .huge = jg_max(objects->huge, objects->is_aliased ? 0 : resident.huge)};
    /* A mapping that ended may not have been the last of its pages. */
    shared->error = objects->error + jg_min(dropped, objects->segments);
    if (jg_parts_sum(shared->sure) + objects->closed_room + objects->lost + shared->queued.most >=
        NOTABLE_KIB)
        shared->used_us = now_us;
    shared->is_in_use = shared->used_us > 0 && now_us - shared->used_us < IN_USE_FOR_US;
    shared->missed = 0;
    if (objects->is_look)
        take_look(shared, objects);
}
