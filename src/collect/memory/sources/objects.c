#include "collect/memory/sources/objects.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "collect/memory/sources/segments.h"

bool jg_objects_take_found(struct jg_objects *objects)
{
    if (objects->watch)
        jg_shm_watch_take(objects->watch, &objects->found);
    bool has_changes = false;
    JG_EACH_ITEM (file, &objects->found, const struct jg_tmpfs_file)
        has_changes |= jg_job_files_add(&objects->job_files, file);
    jg_buffer_clear(&objects->found);
    return has_changes;
}

/* A System V segment that the job made. It stays its own, attached or not, until removed. */
struct system_v_segment {
    int64_t id, kib;
};

/* The columns of /proc/sysvipc/shm that follow the key. */
enum column {
    ID = 0,
    MODE = 1, /* in octal */
    MAKER_PID = 3,
    MAKER_UID = 8,
    MADE_AT = 12,
    RESIDENT_BYTES = 13,
    COLUMNS
};

static bool has_system_v(const struct jg_buffer *own, int64_t id)
{
    JG_EACH_ITEM (segment, own, const struct system_v_segment) {
        if (segment->id == id)
            return true;
    }
    return false;
}

static bool is_attached(const struct jg_buffer *uses, int64_t id)
{
    JG_EACH_ITEM (use, uses, const struct jg_segment_use) {
        if (use->is_system_v && use->mapping.inode == (uint64_t)id)
            return true;
    }
    return false;
}

/* Its maker may have been too brief to be found. */
static bool is_made_by_job(const int64_t *row, const struct jg_members *members,
                           const struct jg_buffer *uses, int64_t began_unix_us)
{
    pid_t maker = (pid_t)jg_clamp(row[MAKER_PID], 0, INT32_MAX);
    if (maker == 0 || row[MADE_AT] < began_unix_us / JG_SECOND)
        return false;
    return jg_members_find_even_if_gone(members, maker) ||
           (row[MAKER_UID] == geteuid() && is_attached(uses, row[ID]) && jg_is_gone(maker));
}

/* Brings `own`, a buffer of struct system_v_segment, up to date. `uses` are the job's struct
 * jg_segment_use. */
static void update_system_v(struct jg_buffer *own, struct jg_members *members,
                            const struct jg_buffer *uses, int64_t began_unix_us)
{
    JG_AUTO_BUFFER former = *own;
    *own = (struct jg_buffer){0};
    if (jg_read_path(&members->text, "%s/proc/sysvipc/shm", jg_process_root()) < 0)
        return;
    char *cursor = members->text.data;
    for (const char *line; (line = strsep(&cursor, "\n"));) {
        line += strspn(line, " -");
        jg_take_integer(&line);
        int64_t row[COLUMNS];
        for (int column = 0; column < COLUMNS; column++)
            row[column] = jg_take_integer(&line);
        struct system_v_segment segment = {row[ID],
                                           jg_min(row[RESIDENT_BYTES] / JG_KIB, INT64_C(1) << 38)};
        /* A removed segment stays listed for a while after its last user has ended. */
        bool is_removed = row[MODE] / 1000 % 2 == 1;
        if (is_removed && !is_attached(uses, row[ID]))
            continue;
        if (jg_known(row[RESIDENT_BYTES]) &&
            (has_system_v(&former, row[ID]) || is_made_by_job(row, members, uses, began_unix_us)))
            jg_buffer_add(own, &segment, sizeof segment);
    }
}

/* Returns whether it is a file of the job's own, whose blocks we can ask for. */
static bool take_mapped_file(struct jg_job_files *job_files, pid_t pid,
                             const struct jg_mapping *mapping)
{
    const struct jg_tmpfs_file *known =
        jg_job_files_find(job_files, mapping->device, mapping->inode);
    if (known || !mapping->is_shared || !mapping->is_writable)
        return known && known->is_own;
    struct jg_tmpfs_file file = {.device = mapping->device, .inode = mapping->inode};
    jg_tmpfs_set_path(&file, mapping->path);
    /* Only root may follow this link. */
    uint64_t page_bytes = (uint64_t)getpagesize();
    snprintf(file.link, sizeof file.link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
             mapping->first_page * page_bytes, (mapping->first_page + mapping->pages) * page_bytes);
    if (!jg_tmpfs_measure(&file, job_files->began_unix_us, &(int){0}))
        return false;
    jg_tmpfs_find_maker(&file, pid);
    /* Only a fork shares a segment that never had a name, however much older that is. */
    file.is_sure = file.is_new && (jg_text_starts(mapping->path, "/dev/zero") ||
                                   jg_text_starts(mapping->path, "[anon_shmem:") ||
                                   jg_text_starts(mapping->path, "/anon_hugepage"));
    file.is_own |= file.is_sure;
    return file.is_own && jg_job_files_add(job_files, &file);
}

/* Returns whether it could read them. */
static bool list_mappings(struct jg_objects *objects, struct jg_maps *maps, pid_t pid,
                          struct jg_buffer *uses)
{
    bool is_open = jg_maps_open(maps, pid);
    for (struct jg_segment_use use = {.pid = pid}; jg_maps_next(maps, &use.mapping);) {
        if (use.mapping.backing != JG_BACKED_BY_TMPFS &&
            use.mapping.backing != JG_BACKED_BY_HUGETLB)
            continue;
        use.is_system_v = jg_text_starts(use.mapping.path, "/SYSV");
        use.has_name = use.mapping.path[0] == '/' && !jg_text_ends(use.mapping.path, " (deleted)");
        use.is_measured =
            !use.is_system_v && take_mapped_file(&objects->job_files, pid, &use.mapping);
        jg_buffer_add(uses, &use, sizeof use);
    }
    return is_open;
}

/* Threads that contend for a lock take system time, and so cause looks; and each adds two lines to
 * `maps`. But a new mapping changes the virtual size, or takes a page fault when it is used. */
static void look_at_mappings(struct jg_objects *objects, struct jg_maps *maps,
                             struct jg_member *member, struct jg_buffer *uses)
{
    const int64_t *own = member->stat.own.of;
    struct jg_mapping_signs now = {.space_id = member->space.id,
                                   .faults =
                                       own[JG_COUNT_MINOR_FAULTS] + own[JG_COUNT_MAJOR_FAULTS],
                                   .virtual_bytes = member->stat.virtual_bytes};
    struct jg_mapping_signs *without_objects = &member->space.mapped_nothing_at;
    if (now.virtual_bytes > 0 && now.faults > 0 && memcmp(&now, without_objects, sizeof now) == 0)
        return;
    size_t before = uses->size;
    bool has_none = list_mappings(objects, maps, member->reading_pid, uses) && uses->size == before;
    *without_objects = has_none ? now : (struct jg_mapping_signs){0};
}

static bool may_hold_objects(const struct jg_member *member)
{
    return member->space.id && member->clock_us != member->space.held_nothing_at_us;
}

static void keep_users(struct jg_objects *objects, const struct jg_buffer *uses)
{
    jg_buffer_clear(&objects->users);
    JG_EACH_ITEM (use, uses, const struct jg_segment_use) {
        struct jg_object_user user = {use->is_system_v ? jg_internal_tmpfs_device()
                                                       : use->mapping.device,
                                      use->mapping.inode, use->is_system_v, use->pid};
        jg_buffer_add(&objects->users, &user, sizeof user);
    }
}

void jg_objects_look(struct jg_objects *objects, struct jg_members *members)
{
    JG_AUTO_MAPS maps = {0};
    JG_AUTO_BUFFER uses = {0};
    JG_AUTO_BUFFER sockets = {0};
    jg_objects_measure(objects);
    JG_EACH_MEMBER (member, members) {
        if (!may_hold_objects(member))
            continue;
        size_t before = sockets.size + uses.size;
        jg_tmpfs_list_open(&objects->finder, member->reading_pid, &objects->found, &sockets);
        bool has_files = objects->found.size > 0;
        jg_objects_take_found(objects);
        look_at_mappings(objects, &maps, member, &uses);
        if (!has_files && sockets.size + uses.size == before)
            member->space.held_nothing_at_us = member->clock_us;
    }
    update_system_v(&objects->system_v, members, &uses, objects->job_files.began_unix_us);
    JG_EACH_ITEM (use, &uses, struct jg_segment_use)
        use->is_measured |=
            use->is_system_v && has_system_v(&objects->system_v, (int64_t)use->mapping.inode);
    objects->reading.is_aliased |= jg_segments_update(&objects->segments, &uses);
    keep_users(objects, &uses);
    objects->reading.queued_count = jg_tmpfs_count_queued(&objects->finder, &sockets);
}

int64_t jg_objects_measure(struct jg_objects *objects)
{
    int64_t size_kib = jg_job_files_measure(&objects->job_files);
    int64_t *each = &objects->reading.queued_kib_each;
    if (size_kib > 0)
        *each = objects->reading.queued_count > 0 ? jg_max(*each, size_kib) : size_kib;
    return size_kib;
}

static int by_identity(const void *a, const void *b)
{
    const struct jg_object *left = a, *right = b;
    if (left->device != right->device)
        return left->device < right->device ? -1 : 1;
    if (left->inode != right->inode)
        return left->inode < right->inode ? -1 : 1;
    return left->is_system_v - right->is_system_v;
}

static struct jg_object *find(const struct jg_buffer *list, size_t count,
                              const struct jg_object *key)
{
    return count ? bsearch(key, list->data, count, sizeof *key, by_identity) : NULL;
}

const struct jg_object *jg_objects_find(const struct jg_objects *objects,
                                        const struct jg_object_user *user)
{
    struct jg_object key = {
        .device = user->device, .inode = user->inode, .is_system_v = user->is_system_v};
    return find(&objects->all, JG_ITEM_COUNT(&objects->all, struct jg_object), &key);
}

/* Neighbours may add to any file but those that the job made and has open. So the rest count only
 * as far as the job's own writes and page faults reach. */
static void list_measured(const struct jg_objects *objects, const struct jg_usage *used,
                          struct jg_buffer *list)
{
    int64_t faulted = used->of[JG_COUNT_MINOR_FAULTS] * jg_page_kib();
    int64_t written = (used->of[JG_COUNT_IO_WRITTEN] - used->of[JG_COUNT_DISK_WRITTEN]) / JG_KIB;
    JG_EACH_ITEM (file, &objects->job_files.files, const struct jg_tmpfs_file) {
        int64_t kib = file->kib - file->others_kib;
        if (!file->is_sure) {
            bool may_have_filled = file->is_own || file->was_written || file->is_folder;
            kib = may_have_filled ? jg_clamp(written + (file->is_new ? faulted : 0), 0, kib) : 0;
            written -= kib;
        }
        struct jg_object object = {file->device, file->inode, .measured_kib = kib, .kib = kib,
                                   .whole_kib = file->kib};
        jg_buffer_add(list, &object, sizeof object);
    }
    JG_EACH_ITEM (segment, &objects->system_v, const struct system_v_segment) {
        struct jg_object object = {jg_internal_tmpfs_device(), (uint64_t)segment->id, true,
                                   .kib = segment->kib, .whole_kib = segment->kib};
        jg_buffer_add(list, &object, sizeof object);
    }
    jg_buffer_sort(list, sizeof(struct jg_object), by_identity);
}

static void add_segments(struct jg_objects *objects, struct jg_buffer *list)
{
    struct jg_objects_reading *reading = &objects->reading;
    size_t measured = JG_ITEM_COUNT(list, struct jg_object);
    JG_EACH_ITEM (segment, &objects->segments, struct jg_segment) {
        int64_t span = (int64_t)(segment->end_page - segment->first_page) * jg_page_kib();
        struct jg_object fresh = {segment->is_system_v ? jg_internal_tmpfs_device()
                                                       : segment->device,
                                  segment->inode, segment->is_system_v, .whole_kib = span};
        struct jg_object *known = find(list, measured, &fresh), *object = known ? known : &fresh;
        /* So that it stays once its last descriptor is closed. */
        if (known && segment->is_measured)
            segment->kib = known->kib;
        object->kib = jg_max(object->kib, segment->kib);
        object->is_mapped = true;
        object->is_huge = segment->is_huge;
        if (known)
            continue;
        reading->error += segment->error_kib;
        reading->closed_room +=
            segment->has_name || segment->is_private ? 0 : jg_max(span - segment->kib, 0);
        jg_buffer_add(list, &fresh, sizeof fresh);
    }
    jg_buffer_sort(list, sizeof(struct jg_object), by_identity);
}

void jg_objects_add_up(struct jg_objects *objects, const struct jg_usage *used, bool has_looked)
{
    struct jg_objects_reading *reading = &objects->reading;
    *reading = (struct jg_objects_reading){.is_look = has_looked,
                                           .is_aliased = reading->is_aliased,
                                           .queued_count = reading->queued_count,
                                           .queued_kib_each = reading->queued_kib_each};
    JG_AUTO_BUFFER former = objects->all;
    objects->all = (struct jg_buffer){0};
    list_measured(objects, used, &objects->all);
    add_segments(objects, &objects->all);
    if (objects->job_files.is_walk_due)
        reading->error += jg_max(
            used->of[JG_COUNT_IO_WRITTEN] / JG_KIB - objects->job_files.written_at_walk_kib, 0);

    JG_EACH_ITEM (object, &former, const struct jg_object)
        reading->lost += object->kib;
    JG_EACH_ITEM (object, &objects->all, const struct jg_object) {
        const struct jg_object *before =
            find(&former, JG_ITEM_COUNT(&former, struct jg_object), object);
        int64_t kept = before ? jg_min(before->kib, object->kib) : 0;
        reading->lost -= kept;
        reading->grown += object->kib - kept;
        if (object->is_huge) {
            reading->huge += object->kib;
        } else if (object->is_mapped) {
            reading->mapped += object->measured_kib;
            reading->segments += object->kib - object->measured_kib;
        } else {
            reading->unmapped += object->kib;
        }
    }
}

void jg_objects_close(struct jg_objects *objects)
{
    if (objects->watch)
        jg_shm_watch_stop(objects->watch);
    jg_tmpfs_finder_free(&objects->finder);
    jg_segments_free(&objects->segments);
    jg_buffer_free(&objects->job_files.files);
    jg_buffer_free(&objects->found);
    jg_buffer_free(&objects->system_v);
    jg_buffer_free(&objects->all);
    jg_buffer_free(&objects->users);
}
