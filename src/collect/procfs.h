/* Lists the processes in /proc, and parses their files. Each parser takes a whole file as a string.
 */
#pragma once

#include <sys/types.h>

#include "recording/place.h"

/* What a process has used. The kernel adds these to the parent's when the parent waits for it. */
enum jg_count {
    JG_COUNT_CPU_US,
    JG_COUNT_SYSTEM_US,
    JG_COUNT_MINOR_FAULTS,
    JG_COUNT_MAJOR_FAULTS,
    JG_COUNT_DISK_READ,
    JG_COUNT_DISK_WRITTEN,
    JG_COUNT_IO_READ,
    JG_COUNT_IO_WRITTEN,
    JG_COUNTS,
    JG_FIRST_IO_COUNT = JG_COUNT_DISK_READ,
};

struct jg_usage {
    int64_t of[JG_COUNTS];
};

void jg_usage_add(struct jg_usage *total, const struct jg_usage *more);

struct jg_stat {
    char name[JG_NAME_BYTES];
    char state;
    bool forked; /* and has not called exec since */
    bool ignores_children;
    bool is_killed; /* SIGKILL is pending */
    bool is_exiting;
    pid_t parent;
    pid_t group;
    int64_t threads;
    int64_t start_ticks;
    int64_t resident_pages, virtual_bytes; /* rough: only to tell that they have changed */
    int64_t stack_address; /* kept by fork, drawn anew by exec; 0 if we may not know */
    int64_t wait_status;
    struct jg_usage own; /* both without I/O, which has a file of its own */
    struct jg_usage children;
};

/* In KiB. */
struct jg_memory {
    int64_t anonymous;
    int64_t files;
    int64_t shared;
    int64_t swap;
    int64_t high_water; /* of the sum of the first three, since the last exec */
    int64_t huge;       /* hugetlb pages, which are no part of the resident size */
    int64_t virtual_size, virtual_peak;
    int64_t sleeps; /* not a size: how often its first thread has waited */
};

static inline int64_t jg_memory_resident(const struct jg_memory *memory)
{
    return memory->anonymous + memory->files + memory->shared;
}

int64_t jg_page_kib(void);
/* Those online at the first call. The C library would read a file each time. */
int64_t jg_host_cpus(void);
int64_t jg_ticks_to_us(int64_t ticks);

bool jg_parse_stat(const char *text, struct jg_stat *stat);
/* False for a process without an address space, such as a zombie. */
bool jg_parse_status(const char *text, struct jg_memory *memory);
/* The anonymous KiB of statm. */
int64_t jg_parse_statm(const char *text);
/* Sets the I/O counts and leaves the others. */
bool jg_parse_io(const char *text, struct jg_usage *usage);

/* Pids that are further apart within one clock tick have wrapped around. */
#define JG_MOST_PIDS_PER_TICK 1000

/* Whether the first process began before the second, as a child that `exec` left to the watcher
 * did before the job. */
static inline bool jg_is_elder(pid_t pid, int64_t start_ticks, pid_t other,
                               int64_t other_start_ticks)
{
    return start_ticks < other_start_ticks ||
           (start_ticks == other_start_ticks && pid < other && other - pid < JG_MOST_PIDS_PER_TICK);
}

/* Appends the pid_t of every process in /proc. */
void jg_list_pids(struct jg_buffer *pids);
/* Reads the stat of a process. Returns 0 or -errno. `text` is scratch space. */
int jg_read_stat(pid_t pid, struct jg_stat *stat, struct jg_buffer *text);
/* Whether no process has this id, not even a zombie or one that /proc hides. */
bool jg_is_gone(pid_t pid);
