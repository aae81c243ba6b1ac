/* Keeps the overviews that took reading in full: of jobs with several ranks, of those whose
 * recorder was killed, and of other releases' recordings. The file is the user's, and may be
 * deleted at any time. If it cannot be used, lists only take longer. */
#pragma once

#include "analysis/job/read.h"
#include "base/map.h"

/* Zero it. It loads itself when it is first asked. */
struct jg_overview_cache {
    bool is_loaded;
    struct jg_buffer path, bytes;
    struct jg_map index;
};

/* Stands for a job's files as they are now. 0 if one is not a regular file. */
uint64_t jg_overview_cache_key(const struct jg_catalog_entry *entries, size_t count);
/* Gives what jg_overview_put() made, and which of the entries explains the outcome. */
bool jg_overview_cache_find(struct jg_overview_cache *cache, uint64_t key, size_t *lead,
                            struct jg_cursor *overview);
/* Call it after a search in vain. */
void jg_overview_cache_add(const struct jg_overview_cache *cache, uint64_t key, size_t lead,
                           const struct jg_job *job);
void jg_overview_cache_free(struct jg_overview_cache *cache);
#define JG_AUTO_OVERVIEW_CACHE \
    __attribute__((cleanup(jg_overview_cache_free))) struct jg_overview_cache
