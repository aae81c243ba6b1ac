#include "top/follow/follower.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "recording/place.h"

/* A folder's modification time may count whole seconds, and so hide a second change. */
#define COARSEST_MTIME_US (2 * JG_SECOND)
/* How long a new file may take to get its first records, which tell its job. */
#define FIRST_RECORDS_WITHIN_US (60 * JG_SECOND)

static int by_path(const void *a, const void *b)
{
    return strcmp((*(struct jg_source *const *)a)->path, (*(struct jg_source *const *)b)->path);
}

/* Keeps the recordings that are followed already. Returns false without memory. */
static bool set_members(struct jg_follower *follower, const struct jg_catalog_entry *entries,
                        size_t count)
{
    size_t size = sizeof(struct jg_source *), done = 0;
    struct jg_source **old = follower->members, **members = calloc(count + 1, size);
    if (old)
        qsort(old, follower->count, size, by_path);
    for (; members && done < count; done++) {
        struct jg_source *wanted = &(struct jg_source){.path = entries[done].path};
        struct jg_source **found =
            old ? bsearch(&wanted, old, follower->count, size, by_path) : NULL;
        if (!(members[done] = found ? *found : jg_source_new(wanted->path, ++follower->serials)))
            break;
        members[done]->is_listed = true;
    }
    for (size_t i = 0; old && i < follower->count; i++) {
        if (!old[i]->is_listed)
            jg_source_free(old[i]);
    }
    for (size_t i = 0; i < done; i++)
        members[i]->is_listed = false;
    free(old);
    follower->members = members;
    follower->entries = entries;
    follower->count = done;
    return done == count;
}

static const struct jg_catalog_entry *choose_job(struct jg_follower *follower, size_t *count)
{
    const struct jg_catalog *catalog = &follower->catalog;
    for (size_t first = 0; follower->anchor && first < jg_catalog_count(catalog); first += *count) {
        const struct jg_catalog_entry *entries = jg_catalog_job(catalog, first, count);
        for (size_t i = 0; i < *count; i++) {
            if (strcmp(entries[i].path, follower->anchor) == 0)
                return entries;
        }
    }
    const struct jg_catalog_entry *entries = jg_catalog_latest_job(catalog, count);
    free(follower->anchor);
    follower->anchor = entries->identity.id[0] ? strdup(entries->path) : NULL;
    return entries;
}

static bool needs_listing(struct jg_follower *follower)
{
    struct stat folder;
    int64_t now_us = jg_now_us();
    if (stat(follower->path ? follower->path : jg_default_folder(), &folder) < 0 ||
        !S_ISDIR(folder.st_mode))
        return follower->count == 0;
    follower->is_folder = true;
    int64_t changed_us = folder.st_mtim.tv_sec * JG_SECOND + folder.st_mtim.tv_nsec / 1000;
    bool has_changed = changed_us != follower->folder_changed_us || follower->count == 0;
    bool was_relisting = follower->relist_until_us > 0;
    follower->folder_changed_us = changed_us;
    if (has_changed && jg_distance(jg_clock_us(CLOCK_REALTIME), changed_us) < COARSEST_MTIME_US)
        follower->relist_until_us = now_us + COARSEST_MTIME_US;
    else if (now_us > follower->relist_until_us)
        follower->relist_until_us = 0;
    return has_changed || was_relisting;
}

static int list_recordings(struct jg_follower *follower, struct jg_error *error)
{
    JG_AUTO_CATALOG catalog = {0};
    int status = jg_catalog_add(&catalog, follower->path, JG_EVERY_JOB, error);
    if (status == 0 && !follower->path)
        status = jg_catalog_require_own(&catalog, error);
    /* A folder that the user named may be that of a job which is still in the queue. */
    if (status < 0)
        return follower->count > 0 || (status == -ENOENT && follower->path) ? 0 : status;
    jg_catalog_group(&catalog);
    JG_EACH_ITEM (entry, &catalog.entries, const struct jg_catalog_entry) {
        if (!entry->identity.id[0] && jg_known(entry->identity.started_us) &&
            entry->identity.started_us > jg_clock_us(CLOCK_REALTIME) - FIRST_RECORDS_WITHIN_US)
            follower->relist_until_us = jg_now_us() + COARSEST_MTIME_US;
    }
    struct jg_catalog old = follower->catalog;
    follower->catalog = catalog;
    catalog = old;
    size_t count, old_count = follower->count;
    const struct jg_catalog_entry *entries = choose_job(follower, &count);
    if (!set_members(follower, entries, count))
        return jg_fail(error, ENOMEM, "cannot follow %zu recordings", count);
    return count != old_count;
}

int jg_follower_look(struct jg_follower *follower, struct jg_error *error)
{
    int status = needs_listing(follower) ? list_recordings(follower, error) : 0;
    for (size_t i = 0; i < follower->count && status >= 0; i++) {
        struct jg_source *member = follower->members[i];
        bool is_over = follower->count > 1 && member->has_end;
        if (!is_over && !follower->entries[i].is_copy)
            status |= jg_source_look(member);
    }
    return status;
}

bool jg_follower_read(struct jg_follower *follower, int64_t deadline_us)
{
    for (size_t i = 0; i < follower->count; i++) {
        if (!jg_source_read(follower->members[i], deadline_us))
            return false;
    }
    return true;
}

double jg_follower_progress(const struct jg_follower *follower)
{
    double read = 0, all = 0;
    for (size_t i = 0; i < follower->count; i++) {
        read += (double)follower->members[i]->position;
        all += (double)follower->members[i]->size;
    }
    return all > 0 ? read / all : 0;
}

void jg_follower_free(struct jg_follower *follower)
{
    for (size_t i = 0; i < follower->count; i++)
        jg_source_free(follower->members[i]);
    free(follower->members);
    free(follower->anchor);
    jg_catalog_free(&follower->catalog);
}
