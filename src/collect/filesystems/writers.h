/* Finds the files that the job's processes write. It reads only /proc, so it never blocks, and
 * keeps to a budget. Not thread-safe. */
#pragma once

#include "base/budget.h"
#include "collect/filesystems/volume.h"
#include "collect/tree/members.h"

enum {
    JG_WRITER_SLOTS = 128
};

struct jg_written_file {
    struct jg_volume volume;
    bool is_foreign; /* its paths hold only under the process's root, which is not ours */
    char path[JG_PATH_BYTES];
};

/* Zeroed, it is ready. */
struct jg_writers {
    struct jg_budget budget;
    struct jg_writer_slot {
        pid_t pid;
        int64_t bytes, listed_us; /* at its latest listing */
    } slots[JG_WRITER_SLOTS];
    struct jg_mount_table own_mounts;
    struct jg_buffer text;
};

/* What it has written, to anything, so far. */
int64_t jg_bytes_written_by(const struct jg_member *member);
/* Lists the files of the process that has written most since its last turn, as struct
 * jg_written_file. Returns that process, or NULL if none is due. */
const struct jg_member *jg_writers_list_next(struct jg_writers *writers,
                                             const struct jg_members *members, int64_t now_us,
                                             struct jg_buffer *files);
void jg_writers_free(struct jg_writers *writers);
