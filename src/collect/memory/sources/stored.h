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
    int64_t failed_searches, skipped_searches;
    bool has_folders, is_walk_due;
    int64_t written_at_walk_kib;
};

struct jg_tmpfs_file *jg_stored_find(const struct jg_stored *stored, dev_t device, uint64_t inode);
/* Returns whether the file is news. */
bool jg_stored_add(struct jg_stored *stored, const struct jg_tmpfs_file *file);
/* Measures the files and forgets those that are gone. Returns the length in KiB of the longest of
 * those, which may wait in a socket. */
int64_t jg_stored_measure(struct jg_stored *stored);
/* Adds up what else the folders hold. `written_kib` is all that the job has written so far. */
void jg_stored_walk_folders(struct jg_stored *stored, int64_t written_kib);

#endif
