/* The files in memory that are the job's. One that it was seen to write stays so while it exists.
 * So does a new folder that it fills, since most of many small files are never seen open. */
#ifndef JG_COLLECT_TREE_STORED_H
#define JG_COLLECT_TREE_STORED_H

#include "collect/tree/tmpfs.h"

/* Set `began_unix_us` in a zeroed one. */
struct jg_stored {
    int64_t began_unix_us;
    struct jg_buffer files;      /* of struct jg_tmpfs_file, by device and inode */
    struct jg_tmpfs_file latest; /* of those that it made */
    int64_t next_walk_us;
};

struct jg_stored_totals {
    int64_t certain_kib; /* in files that the job made and had open for writing */
    int64_t
        written_kib; /* in others that it wrote to, and its folders: neighbours may add to these */
    int64_t touched_kib; /* likewise in those that it only mapped */
    int64_t mapped_kib;  /* the part of all three that is in files which it maps now */
};

struct jg_tmpfs_file *jg_stored_find(const struct jg_stored *stored, dev_t device, uint64_t inode);
/* Returns whether the file is news. */
bool jg_stored_add(struct jg_stored *stored, const struct jg_tmpfs_file *file);
/* Measures the files and forgets those that are gone. Returns the KiB of the nameless among those,
 * which another process may still hold. */
int64_t jg_stored_measure(struct jg_stored *stored);
/* Adds up what else the folders hold: the less often, the longer that takes. Returns false if it
 * is too early for that. */
bool jg_stored_walk_folders(struct jg_stored *stored, int64_t now_us);
struct jg_stored_totals jg_stored_add_up(const struct jg_stored *stored);

#endif
