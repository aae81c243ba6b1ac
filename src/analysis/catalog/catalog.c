#include "analysis/catalog/catalog.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "recording/place.h"

static struct jg_catalog_entry *entries_of(const struct jg_catalog *catalog)
{
    return JG_ITEMS(&catalog->entries, struct jg_catalog_entry);
}

size_t jg_catalog_count(const struct jg_catalog *catalog)
{
    return JG_ITEM_COUNT(&catalog->entries, struct jg_catalog_entry);
}

const char *jg_catalog_path(const struct jg_catalog *catalog, size_t index)
{
    return entries_of(catalog)[index].path;
}

void jg_catalog_group(struct jg_catalog *catalog)
{
    jg_group_by_job(entries_of(catalog), jg_catalog_count(catalog));
}

void jg_catalog_add_known(struct jg_catalog *catalog, const char *path,
                          const struct jg_identity *identity)
{
    if (!jg_buffer_reserve(&catalog->entries, sizeof(struct jg_catalog_entry)))
        return;
    struct jg_catalog_entry entry = {
        .path = strdup(path), .identity = *identity, .place = jg_catalog_count(catalog)};
    entry.job = entry.place;
    catalog->entries.failed = !entry.path;
    jg_buffer_add(&catalog->entries, &entry, sizeof entry);
}

/* The start is from the first record, since copying a folder changes the times of its files. */
static void add_file(struct jg_catalog *catalog, const char *path, int64_t modified_us)
{
    struct jg_identity identity;
    jg_identity_read(&identity, path);
    identity.started_us = jg_or(identity.started_us, modified_us);
    jg_catalog_add_known(catalog, path, &identity);
}

const struct jg_catalog_entry *jg_catalog_job(const struct jg_catalog *catalog, size_t first,
                                              size_t *count)
{
    const struct jg_catalog_entry *entries = entries_of(catalog) + first;
    for (*count = 1;
         first + *count < jg_catalog_count(catalog) && entries[*count].job == entries->job;)
        ++*count;
    return entries;
}

/* 2 if the file is this user's, 1 if only the recorded user is, else 0. Some mounts give all files
 * one owner. */
static int ownership_of(const struct jg_identity *identity)
{
    return identity->is_own_file ? 2 : identity->uid == geteuid();
}

const struct jg_catalog_entry *jg_catalog_latest_job(const struct jg_catalog *catalog,
                                                     size_t *count)
{
    const struct jg_catalog_entry *entries = entries_of(catalog);
    size_t latest = 0;
    for (size_t i = 0; i < jg_catalog_count(catalog); i++) {
        const struct jg_identity *identity = &entries[i].identity,
                                 *best = &entries[latest].identity;
        int order = ownership_of(identity) - ownership_of(best);
        if (order > 0 || (order == 0 && identity->started_us >= best->started_us))
            latest = i;
    }
    while (latest > 0 && entries[latest - 1].job == entries[latest].job)
        latest--;
    return jg_catalog_job(catalog, latest, count);
}

int jg_catalog_require_own(const struct jg_catalog *catalog, struct jg_error *error)
{
    JG_EACH_ITEM (entry, &catalog->entries, const struct jg_catalog_entry) {
        if (ownership_of(&entry->identity) > 0)
            return 0;
    }
    jg_refuse(error,
              "the recordings in %.200s are all other users': to see their latest job, give that "
              "folder as an argument",
              jg_default_folder());
    return -ENOENT;
}

static int by_start(const void *a, const void *b)
{
    const struct jg_catalog_entry *left = a;
    const struct jg_catalog_entry *right = b;
    int order = JG_COMPARE(left->identity.started_us, right->identity.started_us);
    return order ? order : strcmp(left->path, right->path);
}

static int by_name_descending(const void *a, const void *b)
{
    return strcmp(*(const char *const *)b, *(const char *const *)a);
}

/* Returns 1 if the choice left out recordings that are new enough. */
static int list_folder(struct jg_catalog *found, const char *folder, struct jg_recent choice,
                       struct jg_error *error)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return jg_fail(error, errno, "cannot read %s", folder);
    JG_AUTO_BUFFER names = {0};
    JG_AUTO_BUFFER order = {0};
    for (struct dirent *entry; (entry = readdir(listing));) {
        if (jg_names_recording(entry->d_name) &&
            !jg_names_recording_before(entry->d_name, choice.since_us))
            jg_buffer_add_string(&names, "%s%s%s", folder, jg_text_ends(folder, "/") ? "" : "/",
                                 entry->d_name);
    }
    closedir(listing);
    JG_EACH_STRING (path, &names)
        jg_buffer_add(&order, &path, sizeof path);
    jg_buffer_sort(&order, sizeof(const char *), by_name_descending);
    size_t count = JG_ITEM_COUNT(&order, const char *);
    for (size_t i = 0; i < count && i < choice.most; i++) {
        const char *path = JG_ITEMS(&order, const char *)[i];
        struct stat file;
        if (stat(path, &file) == 0 && S_ISREG(file.st_mode))
            add_file(found, path, file.st_mtime * JG_SECOND);
    }
    found->entries.failed |= names.failed || order.failed;
    jg_buffer_sort(&found->entries, sizeof(struct jg_catalog_entry), by_start);
    return count > choice.most;
}

bool jg_catalog_add_neighbours(struct jg_catalog *catalog, const char *path,
                               struct jg_recent choice)
{
    JG_AUTO_BUFFER folder = {0};
    const char *slash = strrchr(path, '/');
    jg_buffer_printf(&folder, "%.*s", slash ? (int)(slash - path) + 1 : 1, slash ? path : ".");
    JG_EACH_STRING (listed, &catalog->folders) {
        if (strcmp(listed, jg_buffer_text(&folder)) == 0)
            return true;
    }
    jg_buffer_add_string(&catalog->folders, "%s", jg_buffer_text(&folder));
    struct jg_error ignored;
    return list_folder(catalog, jg_buffer_text(&folder), choice, &ignored) == 0;
}

int jg_catalog_add(struct jg_catalog *catalog, const char *path, enum jg_folder_choice choice,
                   struct jg_error *error)
{
    struct stat file;
    if (path && (stat(path, &file) < 0 || !S_ISDIR(file.st_mode))) {
        add_file(catalog, path, JG_UNKNOWN);
        return catalog->entries.failed ? jg_fail(error, ENOMEM, "cannot read %s", path) : 0;
    }
    const char *folder = path ? path : jg_default_folder();
    JG_AUTO_CATALOG found = {0};
    int status = list_folder(&found, folder, JG_ALL_RECORDINGS, error);
    size_t count = jg_catalog_count(&found);
    if (status < 0 && status != -ENOENT)
        return status;
    if (count == 0) {
        jg_refuse(error,
                  "there are no recordings (*" JG_RECORDING_SUFFIX
                  ") in %s: make one with `jobgauge run -- COMMAND`",
                  folder);
        return -ENOENT;
    }
    if (choice == JG_LATEST_JOB && !path && jg_catalog_require_own(&found, error) < 0)
        return -ENOENT;
    if (choice == JG_LATEST_JOB)
        jg_catalog_group(&found);
    const struct jg_catalog_entry *chosen =
        choice == JG_LATEST_JOB ? jg_catalog_latest_job(&found, &count) : entries_of(&found);
    size_t first = jg_catalog_count(catalog);
    for (size_t i = 0; i < count; i++)
        jg_catalog_add_known(catalog, chosen[i].path, &chosen[i].identity);
    for (size_t i = first; i < jg_catalog_count(catalog); i++)
        entries_of(catalog)[i].is_of_folder = true;
    bool failed = catalog->entries.failed || found.entries.failed;
    return failed ? jg_fail(error, ENOMEM, "cannot read %s", folder) : 0;
}

void jg_catalog_free(struct jg_catalog *catalog)
{
    for (size_t i = 0; i < jg_catalog_count(catalog); i++)
        free(entries_of(catalog)[i].path);
    jg_buffer_free(&catalog->entries);
    jg_buffer_free(&catalog->folders);
}
