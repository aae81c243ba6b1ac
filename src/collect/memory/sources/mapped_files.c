#include "collect/memory/sources/mapped_files.h"

#include "collect/memory/sources/segments.h"

enum {
    /* Every process maps a few MiB of the same libraries. */
    SMALLEST_MAPPER_KIB = 32 << 10,
    SMALLEST_MAPPING_KIB = 8 << 10,
    TOLERATED_PARTS = 10,
};

static bool is_mapper(const struct jg_member *member)
{
    return member->space.id && member->memory.files >= SMALLEST_MAPPER_KIB;
}

void jg_mapped_files_update(struct jg_mapped_files *files, const struct jg_members *members)
{
    int64_t largest = 0, sum = 0;
    JG_EACH_MEMBER (member, members) {
        int64_t now = member->gone ? 0 : member->memory.files;
        int64_t before = member->memory_before.files;
        largest = jg_max(largest, now);
        sum += is_mapper(member) ? now : 0;
        files->doubt_kib +=
            jg_max(now, before) >= SMALLEST_MAPPER_KIB ? jg_distance(now, before) : 0;
    }
    int64_t tolerance = largest / TOLERATED_PARTS;
    files->is_look_due = sum - largest > tolerance && files->doubt_kib > tolerance;
    files->seen_kib = jg_min(files->seen_kib, sum);
    files->total_kib = jg_max(files->seen_kib, largest);
}

void jg_mapped_files_look(struct jg_mapped_files *files, const struct jg_members *members)
{
    JG_AUTO_MAPS maps = {0};
    JG_AUTO_BUFFER uses = {0};
    JG_EACH_MEMBER (member, members) {
        struct jg_segment_use use = {.pid = member->reading_pid};
        for (bool is_open = is_mapper(member) && jg_maps_open(&maps, use.pid);
             is_open && jg_maps_next(&maps, &use.mapping);) {
            if (use.mapping.backing == JG_BACKED_BY_DISK &&
                use.mapping.pages >= (uint64_t)(SMALLEST_MAPPING_KIB / jg_page_kib()))
                jg_buffer_add(&uses, &use, sizeof use);
        }
    }
    struct jg_buffer found = {0};
    jg_segments_update(&found, &uses);
    files->seen_kib = files->doubt_kib = 0;
    JG_EACH_ITEM (file, &found, const struct jg_segment)
        files->seen_kib += file->kib + file->error_kib / 2;
    jg_segments_free(&found);
    files->total_kib = jg_max(files->total_kib, files->seen_kib);
    files->is_look_due = false;
}
