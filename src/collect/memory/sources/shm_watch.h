/* A thread that finds the files which the job writes in /dev/shm. Writing 100 MiB takes less time
 * than lies between two samples, and afterwards nothing tells whose the file is. So the thread
 * sleeps until anyone creates a file there, and then lists the job's open files. */
#pragma once

#include "collect/memory/sources/tmpfs.h"

struct jg_shm_watch;

/* Watches this process and its descendants. NULL if it cannot. */
struct jg_shm_watch *jg_shm_watch_start(pid_t top_pid, int64_t began_unix_us);
/* Watches another process from now on. */
void jg_shm_watch_move(struct jg_shm_watch *watch, pid_t top_pid);
/* Appends each struct jg_tmpfs_file that it has found since the last call. */
void jg_shm_watch_take(struct jg_shm_watch *watch, struct jg_buffer *files);
void jg_shm_watch_stop(struct jg_shm_watch *watch);
