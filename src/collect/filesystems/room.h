/* The room that a user has left on a filesystem: the least of its own, and of the user's and the
 * group's quota. Asking can block for ever, so only an errand may. */
#pragma once

#include <sys/types.h>

#include "collect/filesystems/volume.h"

struct jg_room {
    int64_t size_kib, free_kib;
    int64_t inodes, free_inodes; /* unknown where they are made as needed */
    bool is_quota, is_inode_quota;
    int64_t type;            /* the filesystem's magic number */
    int64_t changed_unix_us; /* when a file last came to the folder or left it */
};

/* `path` is a folder on the volume: a project's quota shows only in its own folders. Returns false
 * if the filesystem tells no size. */
bool jg_room_read(const char *path, const struct jg_volume *volume, uid_t user, gid_t group,
                  struct jg_room *room);
