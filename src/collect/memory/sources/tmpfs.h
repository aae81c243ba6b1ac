/* Files that are memory: those on a tmpfs, and memfds. Each is known by its device and inode, and
 * measured by its blocks. None is ever held open, which would keep its memory from being freed. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

struct jg_tmpfs_file {
    dev_t device;
    uint64_t inode;
    uid_t owner;
    int64_t kib;
    int64_t length_kib;   /* with its holes */
    int64_t others_kib;   /* what was in it before the job wrote to it */
    int64_t born_unix_us; /* or JG_UNKNOWN */
    bool is_new;          /* made since the job began */
    bool is_own;          /* and, for all we can tell, by a process of the job */
    bool is_sure;         /* and it had the file open, or the file never had a name */
    bool was_open;        /* for writing, in a process of the job */
    bool was_written;     /* through such a descriptor */
    bool is_folder;
    char path[320]; /* empty if it has no name */
    char link[80];  /* in /proc, while a process holds it */
};

/* Set `began_unix_us` in a zeroed one. One thread at a time uses it. */
struct jg_tmpfs_finder {
    int64_t began_unix_us;
    struct jg_buffer mounts; /* what is known of their types */
    struct jg_buffer text;
};

/* Appends a struct jg_tmpfs_file for each that the process has open for writing, or has open and
 * without a name. Unless `sockets` is NULL, its sockets go there, for the next. */
void jg_tmpfs_list_open(struct jg_tmpfs_finder *finder, pid_t pid, struct jg_buffer *files,
                        struct jg_buffer *sockets);
/* How many descriptors have been sent to those sockets and not yet received. From Linux 5.6. */
int64_t jg_tmpfs_count_queued(struct jg_tmpfs_finder *finder, struct jg_buffer *sockets);
void jg_tmpfs_finder_free(struct jg_tmpfs_finder *finder);

/* Takes a name as /proc shows it. */
void jg_tmpfs_set_path(struct jg_tmpfs_file *file, const char *path);
/* Reads its size, owner and age. False if it is gone, or out of our reach. The search for a new
 * name uses up `entries_left`. */
bool jg_tmpfs_measure(struct jg_tmpfs_file *file, int64_t began_unix_us, int *entries_left);
/* Sets `is_own` of a measured file that this process holds. */
void jg_tmpfs_find_maker(struct jg_tmpfs_file *file, pid_t pid);
/* Whether the file at this path was made since then. */
bool jg_tmpfs_is_new(const char *path, int64_t began_unix_us);
/* Whether the descriptor that it was seen through still leads to it. */
bool jg_tmpfs_is_open(const struct jg_tmpfs_file *file);
/* Cuts a path down to the top of its mount. */
void jg_tmpfs_climb_mount(char *path, dev_t device);
/* The deepest folder that holds both files. */
bool jg_tmpfs_find_folder(const struct jg_tmpfs_file *file, const struct jg_tmpfs_file *other,
                          int64_t began_unix_us, struct jg_tmpfs_file *folder);
