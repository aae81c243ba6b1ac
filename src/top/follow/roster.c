#include "top/follow/roster.h"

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
static bool set_members(struct jg_roster *roster, const struct jg_catalog_entry *entries,
                        size_t count)
{
    size_t size = sizeof(struct jg_source *), done = 0;
    struct jg_source **old = roster->members, **members = calloc(count + 1, size);
    if (old)
        qsort(old, roster->count, size, by_path);
    for (; members && done < count; done++) {
        struct jg_source *wanted = &(struct jg_source){.path = entries[done].path};
        struct jg_source **found = old ? bsearch(&wanted, old, roster->count, size, by_path) : NULL;
        if (!(members[done] = found ? *found : jg_source_new(wanted->path, ++roster->serials)))
            break;
        members[done]->is_listed = true;
    }
    for (size_t i = 0; old && i < roster->count; i++) {
        if (!old[i]->is_listed)
            jg_source_free(old[i]);
    }
    for (size_t i = 0; i < done; i++)
        members[i]->is_listed = false;
    free(old);
    roster->members = members;
    roster->entries = entries;
    roster->count = done;
    return done == count;
}

static const struct jg_catalog_entry *choose_job(struct jg_roster *roster, size_t *count)
{
    const struct jg_catalog *catalog = &roster->catalog;
    for (size_t first = 0; roster->anchor && first < jg_catalog_count(catalog); first += *count) {
        const struct jg_catalog_entry *entries = jg_catalog_job(catalog, first, count);
        for (size_t i = 0; i < *count; i++) {
            if (strcmp(entries[i].path, roster->anchor) == 0)
                return entries;
        }
    }
    const struct jg_catalog_entry *entries = jg_catalog_latest_job(catalog, count);
    free(roster->anchor);
    roster->anchor = entries->identity.id[0] ? strdup(entries->path) : NULL;
    return entries;
}

static bool needs_listing(struct jg_roster *roster)
{
    struct stat folder;
    int64_t now_us = jg_now_us();
    if (stat(roster->path ? roster->path : jg_default_folder(), &folder) < 0 ||
        !S_ISDIR(folder.st_mode))
        return roster->count == 0;
    roster->is_folder = true;
    int64_t changed_us = folder.st_mtim.tv_sec * JG_SECOND + folder.st_mtim.tv_nsec / 1000;
    bool has_changed = changed_us != roster->folder_changed_us || roster->count == 0;
    bool was_relisting = roster->relist_until_us > 0;
    roster->folder_changed_us = changed_us;
    if (has_changed && jg_distance(jg_clock_us(CLOCK_REALTIME), changed_us) < COARSEST_MTIME_US)
        roster->relist_until_us = now_us + COARSEST_MTIME_US;
    else if (now_us > roster->relist_until_us)
        roster->relist_until_us = 0;
    return has_changed || was_relisting;
}

static int list_recordings(struct jg_roster *roster, struct jg_error *error)
{
    JG_AUTO_CATALOG catalog = {0};
    int status = jg_catalog_add(&catalog, roster->path, JG_EVERY_JOB, error);
    if (status == 0 && !roster->path)
        status = jg_catalog_require_own(&catalog, error);
    /* A folder that the user named may be that of a job which is still in the queue. */
    if (status < 0)
        return roster->count > 0 || (status == -ENOENT && roster->path) ? 0 : status;
    jg_catalog_group(&catalog);
    JG_EACH_ITEM (entry, &catalog.entries, const struct jg_catalog_entry) {
        if (!entry->identity.id[0] && jg_known(entry->identity.started_us) &&
            entry->identity.started_us > jg_clock_us(CLOCK_REALTIME) - FIRST_RECORDS_WITHIN_US)
            roster->relist_until_us = jg_now_us() + COARSEST_MTIME_US;
    }
    struct jg_catalog old = roster->catalog;
    roster->catalog = catalog;
    catalog = old;
    size_t count, old_count = roster->count;
    const struct jg_catalog_entry *entries = choose_job(roster, &count);
    if (!set_members(roster, entries, count))
        return jg_fail(error, ENOMEM, "cannot follow %zu recordings", count);
    return count != old_count;
}

int jg_roster_look(struct jg_roster *roster, struct jg_error *error)
{
    int status = needs_listing(roster) ? list_recordings(roster, error) : 0;
    for (size_t i = 0; i < roster->count && status >= 0; i++) {
        struct jg_source *member = roster->members[i];
        bool is_over = roster->count > 1 && member->has_end;
        if (!is_over && !roster->entries[i].is_copy)
            status |= jg_source_look(member);
    }
    return status;
}

bool jg_roster_read(struct jg_roster *roster, int64_t deadline_us)
{
    for (size_t i = 0; i < roster->count; i++) {
        if (!jg_source_read(roster->members[i], deadline_us))
            return false;
    }
    return true;
}

double jg_roster_progress(const struct jg_roster *roster)
{
    double read = 0, all = 0;
    for (size_t i = 0; i < roster->count; i++) {
        read += (double)roster->members[i]->position;
        all += (double)roster->members[i]->size;
    }
    return all > 0 ? read / all : 0;
}

void jg_roster_free(struct jg_roster *roster)
{
    for (size_t i = 0; i < roster->count; i++)
        jg_source_free(roster->members[i]);
    free(roster->members);
    free(roster->anchor);
    jg_catalog_free(&roster->catalog);
}
