/* Finds the files of a process that may hold its CPython. This needs no right to its memory. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "collect/stacks/binary.h"

enum {
    JG_MOST_CANDIDATES = 3,
    JG_REMEMBERED_BINARIES = 16,
};

/* With their addresses in the process. The executable comes first: one that has CPython built in
 * may load a libpython too, for an extension that was linked with it. */
struct jg_python_candidates {
    struct jg_python_binary all[JG_MOST_CANDIDATES];
    int count;
};

/* Zeroed, it is ready. It remembers files, since a job runs the same ones over and over. */
struct jg_python_finder {
    struct jg_known_binary {
        char identity[48]; /* offset, device and inode, as in /proc/PID/maps */
        bool is_elf;
        struct jg_python_binary binary;
    } known[JG_REMEMBERED_BINARIES];
    unsigned next;
};

/* Returns whether there is any. It may block. */
bool jg_python_find(struct jg_python_finder *finder, pid_t pid,
                    struct jg_python_candidates *candidates);
