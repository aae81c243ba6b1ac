#include "collect/filesystems/new_files.h"

#include <fts.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"

enum {
    BLOCK_BYTES = 512,
    /* So many are looked at even if a busy machine has let the deadline pass. */
    LEAST_ENTRIES = 1000,
};

struct identity {
    uint64_t device, inode;
};

static bool has_seen(const struct jg_seen_files *seen, const char *path)
{
    uint64_t hash = jg_hash(path, strlen(path));
    for (size_t i = 0; i < seen->added && i < JG_MOST_SEEN_FILES; i++) {
        if (seen->hashes[i] == hash)
            return true;
    }
    return false;
}

void jg_seen_files_add(struct jg_seen_files *seen, const char *path)
{
    if (!has_seen(seen, path))
        seen->hashes[seen->added++ % JG_MOST_SEEN_FILES] = jg_hash(path, strlen(path));
}

static void take_file(const struct jg_file_search *search, const FTSENT *entry, int64_t *bytes,
                      struct jg_new_files *found)
{
    const struct stat *file = entry->fts_statp;
    int64_t changed_us = jg_timespec_us(file->st_ctim);
    /* A recording grows with the job, and under the same limits. */
    if (file->st_uid != search->user || changed_us < search->since_unix_us ||
        jg_text_ends(entry->fts_path, ".jg") || strstr(entry->fts_path, "/.jobgauge/"))
        return;
    bool is_seen = has_seen(&search->seen, entry->fts_path);
    int64_t size = jg_min(file->st_size, file->st_blocks * BLOCK_BYTES);
    *bytes += size;
    found->count++;
    found->seen_kib += is_seen ? size / JG_KIB : 0;
    found->latest_unix_us = jg_max(found->latest_unix_us, changed_us);
    if (size / JG_KIB > found->largest_kib) {
        found->largest_kib = size / JG_KIB;
        found->is_largest_seen = is_seen;
        jg_text_copy(found->largest, sizeof found->largest, entry->fts_path);
    }
    if (search->size_limit > 0 && file->st_size == search->size_limit && !found->is_capped_seen) {
        found->is_capped_seen = is_seen;
        found->capped_unix_us = changed_us;
        jg_text_copy(found->capped, sizeof found->capped, entry->fts_path);
    }
}

static bool is_first_visit(struct jg_map *visited, const struct stat *folder)
{
    struct identity identity = {folder->st_dev, folder->st_ino};
    return !JG_MAP_FIND(visited, struct identity, &identity) &&
           JG_MAP_GET(visited, struct identity, &identity);
}

static int files_first(const FTSENT **a, const FTSENT **b)
{
    return ((*a)->fts_info == FTS_D) - ((*b)->fts_info == FTS_D);
}

static bool goes_on(const struct jg_file_search *search, const struct jg_new_files *found,
                    int64_t entries)
{
    return !(search->wants_only_capped && found->capped[0]) &&
           (entries < LEAST_ENTRIES || jg_now_us() < search->deadline_us);
}

void jg_new_files_find(const struct jg_file_search *search, char *const *folders,
                       struct jg_new_files *found)
{
    *found = (struct jg_new_files){0};
    JG_AUTO_MAP visited = {0};
    int64_t bytes = 0, entries = 0;
    for (; *folders; folders++) {
        FTS *tree = fts_open((char *[]){*folders, NULL},
                             FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, files_first);
        for (FTSENT *entry;
             tree && goes_on(search, found, entries++) && (entry = fts_read(tree));) {
            if (entry->fts_info == FTS_F)
                take_file(search, entry, &bytes, found);
            else if (entry->fts_info == FTS_D && !is_first_visit(&visited, entry->fts_statp))
                fts_set(tree, entry, FTS_SKIP);
        }
        if (tree)
            fts_close(tree);
    }
    found->kib = bytes / JG_KIB;
}
