/* The job's shared memory, files in memory and hugetlb pages, each object once by its device and
 * inode. All are found through the job's own descriptors and mappings, so a neighbour's are never
 * taken for them. */
#pragma once

#include "collect/memory/readings.h"
#include "collect/memory/sources/job_files.h"
#include "collect/memory/sources/shm_watch.h"
#include "collect/tree/members.h"

struct jg_object {
    dev_t device;
    uint64_t inode;
    bool is_system_v;
    bool is_mapped, is_huge;
    int64_t measured_kib; /* by its blocks, just now */
    int64_t kib;          /* or by page tables, at the last look, if that is more */
    int64_t whole_kib;
};

/* A process that maps an object. */
struct jg_object_user {
    dev_t device;
    uint64_t inode;
    bool is_system_v;
    pid_t pid;
};

/* Zero it, and set `began_unix_us` in `job_files` and `finder`. */
struct jg_objects {
    struct jg_buffer all;   /* of struct jg_object */
    struct jg_buffer users; /* of struct jg_object_user, by object, as of the last look */
    struct jg_objects_reading reading;

    struct jg_job_files job_files;
    struct jg_tmpfs_finder finder;
    struct jg_shm_watch *watch; /* or NULL */
    struct jg_buffer found;
    struct jg_buffer segments, system_v;
};

/* Takes the files that the watch has found. Returns whether any was new. */
bool jg_objects_take_found(struct jg_objects *objects);
/* Lists the job's descriptors and mappings. */
void jg_objects_look(struct jg_objects *objects, struct jg_members *members);
/* Measures the files that are known. Returns the length of the longest that has vanished. */
int64_t jg_objects_measure(struct jg_objects *objects);
/* Sets `all` and `reading`. `used`, the job's use so far, limits what it can have filled. */
void jg_objects_add_up(struct jg_objects *objects, const struct jg_usage *used, bool has_looked);
/* NULL if it is gone. */
const struct jg_object *jg_objects_find(const struct jg_objects *objects,
                                        const struct jg_object_user *user);
void jg_objects_close(struct jg_objects *objects);
