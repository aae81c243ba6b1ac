/* The collector's folder: an index of its recordings, and their retention. For the main thread. */
#pragma once

#include "base/budget.h"
#include "serve/stored.h"

enum {
    JG_MOST_STORED = 100000
};

struct jg_store {
    const char *folder;
    int64_t max_age_us; /* or JG_UNKNOWN */
    int64_t max_bytes;

    struct jg_buffer files; /* of struct jg_stored *, in no order */
    int64_t pushed_bytes;
    int64_t ended_readers;
    int64_t full_until_us; /* nothing could be deleted, so do not look again before then */

    int folder_fd;
    bool is_folder_synced;
    int64_t own_uid;       /* of the files that we make, in a sticky folder; or JG_UNKNOWN */
    void *by_path, *by_id; /* trees of tsearch() */
    int64_t scanned_us, folder_modified_us;
    bool is_grouped;
    struct jg_budget refreshing, grouping;
};

/* Runs the next statement for each recording, with `stored` as a `struct jg_stored *`. */
#define JG_EACH_STORED(stored, store)                               \
    JG_EACH_ITEM (stored##_at, &(store)->files, struct jg_stored *) \
        for (struct jg_stored *stored = *stored##_at; stored && stored->is_listed; stored = NULL)

/* Set the first three members, and zero the rest. It makes the folder, and claims it. */
int jg_store_open(struct jg_store *store, struct jg_error *error);
/* A file in the folder that has no name. Returns the descriptor or -errno. */
int jg_store_open_scratch(const struct jg_store *store);
/* For a new recording: only we may read it, and the group of a folder that is set-group-ID. */
mode_t jg_store_file_mode(const struct jg_store *store);
/* Notices the files that have come, grown or gone by other means, unless that has lately taken more
 * than a twentieth of our time. */
void jg_store_refresh(struct jg_store *store);
/* Brings the `job` of each recording up to date, on the same terms. */
void jg_store_group(struct jg_store *store);
struct jg_stored *jg_store_find(const struct jg_store *store, const char *id);
/* Brings the index up to date with one file, which may be new. NULL if it is gone. */
struct jg_stored *jg_store_look_at(struct jg_store *store, const char *path);
/* As jg_stored_read(), keeping the index in step. */
int jg_store_read(struct jg_store *store, struct jg_stored *stored, int fd, bool in_full);
/* Takes a file out of the index and frees `stored`. The last of `files` takes its place. */
void jg_store_forget(struct jg_store *store, struct jg_stored *stored);

/* Deletes the pushed recordings that are too old, and rests the quiet ones. */
void jg_store_expire(struct jg_store *store);
/* Deletes the oldest pushed recordings that are not live until `bytes` more fit, in `kept` or else
 * in a new file. Returns whether they do. */
bool jg_store_make_room(struct jg_store *store, int64_t bytes, const struct jg_stored *kept);
