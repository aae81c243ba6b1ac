/* The files in memory that are the job's. One that it was seen to write stays so while it exists.
 * So do the new files in a folder that it fills, since most of many small files are never seen
 * open. */
#ifndef JG_COLLECT_MEMORY_SOURCES_STORED_H
#define JG_COLLECT_MEMORY_SOURCES_STORED_H

#include "collect/memory/sources/tmpfs.h"

/* Set `began_unix_us` in a zeroed one. */
struct jg_stored {
    int64_t began_unix_us;
    struct jg_buffer files;      /* of struct jg_tmpfs_file, by device and inode */
    struct jg_tmpfs_file latest; /* of those that it made */
    bool is_walk_due;
    int64_t next_walk_us;
};

struct jg_tmpfs_file *jg_stored_find(const struct jg_stored *stored, dev_t device, uint64_t inode);
/* Returns whether the file is news. */
bool jg_stored_add(struct jg_stored *stored, const struct jg_tmpfs_file *file);
/* Measures the files and forgets those that are gone. Returns the length in KiB of the longest of
 * those, which may wait in a socket. */
int64_t jg_stored_measure(struct jg_stored *stored);
/* If `is_walk_due`, adds up what else the folders hold: the less often, the longer that takes. */
void jg_stored_walk_folders(struct jg_stored *stored, int64_t now_us, bool is_last);

#endif
