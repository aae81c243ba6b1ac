/* The set of tmpfs files that count as the job's memory. A file that the job was seen to write
 * stays in it while the file exists. So do new files in a folder that the job fills, since most of
 * many small files are never seen open. */
#pragma once

#include "collect/memory/sources/tmpfs.h"

enum {
    JG_WALK_SAMPLES = 64
};

struct jg_walked_file {
    uint64_t inode; /* 0 for none */
    uint64_t links;
};

/* Set `began_unix_us` in a zeroed one. */
struct jg_job_files {
    int64_t began_unix_us;
    struct jg_buffer files;      /* of struct jg_tmpfs_file, by device and inode */
    struct jg_tmpfs_file latest; /* of those that it made */
    int64_t failed_searches, skipped_searches;
    bool has_folders, is_walk_due;
    /* Of jg_walk_folders(). */
    int64_t written_at_walk_kib;
    struct jg_tmpfs_file walked; /* the latest folder */
    struct jg_walked_file samples[JG_WALK_SAMPLES];
};

struct jg_tmpfs_file *jg_job_files_find(const struct jg_job_files *job_files, dev_t device,
                                        uint64_t inode);
/* Returns whether the file or folder is new. */
bool jg_job_files_add(struct jg_job_files *job_files, const struct jg_tmpfs_file *file);
/* Measures the files and forgets those that are gone. Returns the length in KiB of the longest of
 * those, which may wait in a socket. */
int64_t jg_job_files_measure(struct jg_job_files *job_files);
/* Sets the size of each folder. `written_kib` is all that the job has written so far. Returns by
 * how much they have grown. */
int64_t jg_walk_folders(struct jg_job_files *job_files, int64_t written_kib);
