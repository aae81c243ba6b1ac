/* Finds the files of a user that have changed since the job began, to tell who filled a filesystem.
 * A search can block for ever, so only an errand may make one. */
#pragma once

#include <sys/types.h>

#include "recording/system_limits.h"

enum {
    JG_MOST_SEEN_FILES = 128
};

/* Files that the job was seen to have open for writing, by the hashes of their paths. */
struct jg_seen_files {
    uint64_t hashes[JG_MOST_SEEN_FILES];
    size_t added; /* the oldest are forgotten */
};
void jg_seen_files_add(struct jg_seen_files *seen, const char *path);

struct jg_file_search {
    uid_t user;
    int64_t since_unix_us;
    int64_t deadline_us;
    int64_t size_limit;     /* in bytes, or 0 */
    bool wants_only_capped; /* so it ends at the first file of that size */
    struct jg_seen_files seen;
};

struct jg_new_files {
    int64_t count, kib, seen_kib;
    int64_t latest_unix_us, capped_unix_us;
    int64_t largest_kib;
    bool is_largest_seen, is_capped_seen;
    char largest[JG_PATH_BYTES];
    char capped[JG_PATH_BYTES]; /* one of just the size limit, or "" */
};

/* Searches those folders in turn, each once, up to a NULL, and stays on their filesystems. */
void jg_new_files_find(const struct jg_file_search *search, char *const *folders,
                       struct jg_new_files *found);
