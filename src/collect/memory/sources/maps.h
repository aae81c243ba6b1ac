/* A process's mappings, from /proc/PID/maps. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

enum jg_backing {
    JG_BACKED_BY_NOTHING,
    JG_BACKED_BY_DISK,
    JG_BACKED_BY_TMPFS, /* also memfds, System V and anonymous shared memory */
    JG_BACKED_BY_HUGETLB,
};

struct jg_mapping {
    uint64_t first_page, pages, offset_pages;
    dev_t device;
    uint64_t inode;
    enum jg_backing backing;
    bool is_writable, is_shared;
    const char *path; /* valid until the next process is opened */
};

/* Zeroed, it is ready. It keeps the table of mounts, so make one for each look at the job. */
struct jg_maps {
    struct jg_buffer text, mounts;
    pid_t pid;
    char *cursor;
    dev_t last_device;
    enum jg_backing last_backing;
};

#define JG_AUTO_MAPS __attribute__((cleanup(jg_maps_free))) struct jg_maps

/* False if the process is gone or closed to us. */
bool jg_maps_open(struct jg_maps *maps, pid_t pid);
/* Gives the next mapping that may be read or written. */
bool jg_maps_next(struct jg_maps *maps, struct jg_mapping *mapping);
void jg_maps_free(struct jg_maps *maps);

/* The device of the kernel's own tmpfs, which holds memfds and segments without a name. */
dev_t jg_internal_tmpfs_device(void);
