/* The file is a run of records as in a recording. Each is appended in one write, so several lists
 * can share it. */
#include "analysis/runs/cache.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/runs/overview.h"
#include "base/files.h"

/* Some 50,000 jobs. A file that is full, or damaged, starts afresh. */
#define MOST_BYTES (12 * JG_MIB)

struct slot {
    uint64_t key;
    struct jg_cursor rest;
};

uint64_t jg_overview_cache_key(const struct jg_catalog_entry *entries, size_t count)
{
    uint64_t key = jg_hash(JG_VERSION, sizeof JG_VERSION);
    for (const struct jg_catalog_entry *entry = entries; entry < entries + count; entry++) {
        struct stat file;
        if (stat(entry->path, &file) < 0 || !S_ISREG(file.st_mode))
            return 0;
        const uint64_t parts[] = {key,
                                  jg_hash(entry->identity.id, strlen(entry->identity.id)),
                                  file.st_ino,
                                  (uint64_t)file.st_size,
                                  (uint64_t)file.st_ctim.tv_sec,
                                  (uint64_t)file.st_ctim.tv_nsec,
                                  entry->is_nested,
                                  entry->is_copy};
        key = jg_hash(parts, sizeof parts);
    }
    return key;
}

static void load(struct jg_overview_cache *cache)
{
    const char *folder = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    cache->is_loaded = true;
    if (folder && folder[0] == '/')
        jg_buffer_printf(&cache->path, "%s/jobgauge/overviews", folder);
    else if (home && home[0] == '/')
        jg_buffer_printf(&cache->path, "%s/.cache/jobgauge/overviews", home);
    if (cache->path.size == 0 || jg_read_stream(cache->path.data, MOST_BYTES, &cache->bytes) < 0)
        return;
    struct jg_cursor cursor = jg_cursor_over(&cache->bytes);
    struct jg_record record;
    while (jg_cursor_has_more(&cursor) && jg_get_record(&cursor, &record) == JG_RECORD_WHOLE) {
        uint64_t key = jg_get_unsigned(&record.payload);
        struct slot *slot = JG_MAP_GET(&cache->index, struct slot, &key);
        if (slot)
            slot->rest = record.payload;
    }
    if (jg_cursor_has_more(&cursor) || cache->bytes.size >= MOST_BYTES)
        unlink(cache->path.data);
}

bool jg_overview_cache_find(struct jg_overview_cache *cache, uint64_t key, size_t *lead,
                            struct jg_cursor *overview)
{
    if (!cache->is_loaded)
        load(cache);
    const struct slot *slot = JG_MAP_FIND(&cache->index, struct slot, &key);
    if (!slot)
        return false;
    *overview = slot->rest;
    *lead = jg_get_unsigned(overview);
    return true;
}

void jg_overview_cache_add(const struct jg_overview_cache *cache, uint64_t key, size_t lead,
                           const struct jg_job *job)
{
    JG_AUTO_BUFFER payload = {0};
    JG_AUTO_BUFFER record = {0};
    jg_put_unsigned(&payload, key);
    jg_put_unsigned(&payload, lead);
    jg_overview_put(&payload, job);
    jg_put_record(&record, JG_RECORD_OVERVIEW, &payload);
    if (cache->path.size == 0 || record.failed || jg_make_folders_above(cache->path.data) < 0)
        return;
    JG_AUTO_CLOSE fd =
        open(cache->path.data, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    jg_write_all(fd, record.data, record.size);
}

void jg_overview_cache_free(struct jg_overview_cache *cache)
{
    jg_buffer_free(&cache->path);
    jg_buffer_free(&cache->bytes);
    jg_map_free(&cache->index);
}
