/* Records the room on the filesystems that the job writes to. It never waits for one. Not
 * thread-safe. */
#pragma once

#include "collect/filesystems/filesystem.h"
#include "collect/filesystems/writers.h"

enum {
    JG_MOST_FILESYSTEMS = 16
};

/* A reading of the room, and all that the job had written when it was asked for and taken. */
struct jg_room_reading {
    int64_t free_kib, free_inodes;
    int64_t asked_us;
    int64_t asked_kib, taken_kib;
};

struct jg_watched_filesystem {
    struct jg_filesystem filesystem;
    bool is_named;

    pid_t writer; /* the latest process that was seen with a file open there; or 0 */
    bool is_open; /* still, for all we know */
    char process[JG_NAME_BYTES];
    int64_t writer_bytes, written_us;

    int64_t found_us, asked_us, asked_kib;
    int64_t first_free_kib;
    struct jg_room_reading latest, low;
    int64_t until_full_us;
    int free_series, size_series, quota_series, inodes_series;
};

/* Zeroed, it is ready. */
struct jg_filesystem_watch {
    int64_t wanted_gap_us;
    struct jg_buffer all; /* of struct jg_watched_filesystem */
    int64_t written_kib;  /* by the job, to anything */

    bool has_begun;
    int written_series;
    struct jg_budget questions;
    struct jg_writers writers;
    struct jg_buffer files;
};

/* Call after the tree's collector. */
void jg_filesystem_watch_update(struct jg_filesystem_watch *watch, const struct jg_members *members,
                                struct jg_frame *frame);
/* Adds it if it is new. NULL if there are too many. */
struct jg_watched_filesystem *jg_filesystem_watch_add(struct jg_filesystem_watch *watch,
                                                      const struct jg_volume *volume,
                                                      int64_t now_us);
void jg_filesystem_watch_ask(const struct jg_filesystem_watch *watch,
                             struct jg_watched_filesystem *watched, int64_t now_us);
/* Returns whether a reading came by the deadline. */
bool jg_filesystem_watch_take(const struct jg_filesystem_watch *watch,
                              struct jg_watched_filesystem *watched, struct jg_frame *frame,
                              int64_t deadline_us);
void jg_filesystem_watch_free(struct jg_filesystem_watch *watch);
