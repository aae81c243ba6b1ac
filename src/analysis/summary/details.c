#include "analysis/summary/details.h"

#include "analysis/digest/digest.h"
#include "analysis/summary/peak.h"
#include "base/clock.h"

struct jg_process jg_process_of(const struct jg_process_row *row, const struct jg_digest *digest)
{
    struct jg_process process = {
        .pid = row->pid,
        .count = row->count,
        .start_seconds = jg_seconds(row->start_us),
        .end_seconds = jg_seconds(row->end_us),
        .cpu_seconds = jg_seconds(row->cpu_us),
        .peak_bytes = jg_at_most(jg_real(row->peak_kib) * JG_KIB, jg_peak_bytes(digest)),
    };
    memcpy(process.name, row->name, sizeof process.name);
    return process;
}

static void list_processes(struct jg_buffer *list, const struct jg_buffer *rows,
                           const struct jg_digest *digest)
{
    JG_EACH_ITEM (row, rows, const struct jg_process_row) {
        if (row->pid == 0)
            continue;
        struct jg_process process = jg_process_of(row, digest);
        jg_buffer_add(list, &process, sizeof process);
    }
}

static void list_gauges(struct jg_buffer *list, const struct jg_digest *digest)
{
    const struct jg_series *series = digest->reader.series;
    JG_EACH_ITEM (track, &digest->tracks, const struct jg_track) {
        struct jg_own_gauge gauge = {series->name, track->last, track->low, track->high};
        if (series++->scope == JG_OWN_GAUGE && !isnan(gauge.last))
            jg_buffer_add(list, &gauge, sizeof gauge);
    }
}

static void list_filesystems(struct jg_buffer *list, const struct jg_digest *digest)
{
    const struct jg_series *next = digest->reader.series;
    JG_EACH_ITEM (track, &digest->tracks, const struct jg_track) {
        const struct jg_series *series = next++;
        if (series->metric != JG_SPACE_FREE || isnan(track->last))
            continue;
        struct jg_filesystem_room room = {
            .mount = series->device,
            .size_bytes = jg_digest_track_on(digest, JG_SPACE_SIZE, series->device)->last,
            .free_bytes = track->last,
            .least_free_bytes = track->low,
            .free_inodes = jg_digest_track_on(digest, JG_INODES_FREE, series->device)->last,
            .is_quota = !isnan(jg_digest_track_on(digest, JG_SPACE_QUOTA, series->device)->last)};
        jg_buffer_add(list, &room, sizeof room);
    }
}

void jg_details_find(struct jg_details *details, const struct jg_digest *digest)
{
    *details = (struct jg_details){
        .start = &digest->start,
        .labels = &digest->labels,
        .end = &digest->end,
        .has_end = digest->has_end,
        .damage = digest->reader.damage,
        .machine = {.cpu_seconds = jg_digest_track(digest, JG_CPU_TIME, JG_HOST)->high,
                    .memory_bytes = jg_digest_track(digest, JG_MEMORY_TOTAL, JG_HOST)->high,
                    .peak_bytes = jg_digest_track(digest, JG_MEMORY, JG_HOST)->high,
                    .swap_peak_bytes = jg_digest_track(digest, JG_SWAP, JG_HOST)->high},
    };
    list_processes(&details->processes, &digest->processes, digest);
    list_processes(&details->last_largest, &digest->growth.largest, digest);
    list_gauges(&details->gauges, digest);
    list_filesystems(&details->filesystems, digest);
    jg_allocator_uses_find(&details->allocators, digest);
}

void jg_details_free(struct jg_details *details)
{
    jg_buffer_free(&details->processes);
    jg_buffer_free(&details->last_largest);
    jg_buffer_free(&details->gauges);
    jg_buffer_free(&details->allocators);
    jg_buffer_free(&details->filesystems);
}
