/* Finds the folder in /dev/shm that a job fills with small files. Each is open for some
 * microseconds, which is too brief for a listing of descriptors. So this asks without pause for the
 * descriptors that the next files will get. */
#ifndef JG_COLLECT_MEMORY_SOURCES_GLIMPSE_H
#define JG_COLLECT_MEMORY_SOURCES_GLIMPSE_H

#include "collect/memory/sources/tmpfs.h"

/* Zeroed, it is ready. */
struct jg_glimpses {
    int64_t written_kib; /* by the job, at the latest try */
    struct jg_tmpfs_file latest;
};

/* Appends the folders that the processes (pid_t) are seen to fill to `files`. It tries only when
 * their writes have doubled, and then keeps a core busy for up to 25 ms. Returns that CPU time. */
int64_t jg_glimpse_folders(struct jg_glimpses *glimpses, struct jg_tmpfs_finder *finder,
                           const struct jg_buffer *pids, struct jg_buffer *files);

#endif
