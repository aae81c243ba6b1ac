/* Finds the folder in /dev/shm that a job fills with small files. Each is open for some
 * microseconds, too briefly for a listing of /proc/PID/fd. So this busy-polls the descriptor
 * numbers that the next files will get. */
#pragma once

#include "collect/memory/sources/tmpfs.h"

/* Zeroed, it is ready. */
struct jg_small_files {
    int64_t written_kib; /* by the job, at the latest try */
    struct jg_tmpfs_file latest;
};

/* Appends the folders that the processes (pid_t) are seen to fill to `files`. It tries only when
 * their writes have doubled, and then keeps a core busy for up to 25 ms. Returns that CPU time. */
int64_t jg_small_files_find_folders(struct jg_small_files *small_files,
                                    struct jg_tmpfs_finder *finder, const struct jg_buffer *pids,
                                    struct jg_buffer *files);
