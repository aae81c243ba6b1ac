/* One filesystem that the job writes to, and the errands that ask about it. Each has its own, so a
 * hung mount holds up no other. Not thread-safe. */
#pragma once

#include "collect/errand.h"
#include "collect/filesystems/new_files.h"
#include "collect/filesystems/room.h"

enum {
    JG_FILESYSTEM_FOLDERS = 4
};

/* Where to ask, and for whom. */
struct jg_filesystem_place {
    struct jg_volume volume;
    pid_t root_pid; /* a process that has it mounted, if we have not; else 0 */
    uid_t user;
    gid_t group;
    char folders[JG_FILESYSTEM_FOLDERS][JG_PATH_BYTES]; /* the likeliest first */
};

struct jg_filesystem {
    struct jg_filesystem_place place;
    bool has_room;
    struct jg_room room;
    struct jg_seen_files seen;
    struct jg_errand *errand; /* that has yet to answer */
};

/* For this process's user. */
void jg_filesystem_init(struct jg_filesystem *filesystem, const struct jg_volume *volume);
/* The first puts it before the others, and the second after them if there is a place. */
void jg_filesystem_add_folder(struct jg_filesystem *filesystem, const char *folder, size_t length);
void jg_filesystem_append_folder(struct jg_filesystem *filesystem, const char *folder,
                                 size_t length);

/* These two do nothing while an errand is out. */
void jg_filesystem_ask_room(struct jg_filesystem *filesystem);
/* With `searches_all` it goes on to the rest of the filesystem, if that is local. */
void jg_filesystem_ask_files(struct jg_filesystem *filesystem, struct jg_file_search search,
                             bool searches_all);
/* Each takes the answer to its own question, and returns whether a good one came in time. */
bool jg_filesystem_take_room(struct jg_filesystem *filesystem, int64_t deadline_us);
bool jg_filesystem_take_files(struct jg_filesystem *filesystem, int64_t deadline_us,
                              struct jg_new_files *found);
