/* Follows the recordings of one job as they grow: one file, or those that appear in a folder. */
#pragma once

#include "analysis/catalog/catalog.h"
#include "top/follow/source.h"

/* Zero it, then set `path`. */
struct jg_follower {
    const char *path; /* NULL for the default folder */
    bool is_folder;
    struct jg_catalog catalog;
    const struct jg_catalog_entry *entries; /* of the job, in the catalog */
    struct jg_source **members;             /* one for each entry */
    size_t count;

    char *anchor; /* the path of a recording by which the job is found again */
    int64_t folder_changed_us, relist_until_us;
    int64_t serials;
};

/* Finds new recordings and new bytes. Returns 1 if anything is different, 0, or an error. */
int jg_follower_look(struct jg_follower *follower, struct jg_error *error);
/* Reads on until it has caught up, which it returns, or the monotonic deadline has passed. */
bool jg_follower_read(struct jg_follower *follower, int64_t deadline_us);
/* The part of the bytes that has been read, from 0 to 1. */
double jg_follower_progress(const struct jg_follower *follower);
void jg_follower_free(struct jg_follower *follower);
