/* The limits at which the system refuses a call or ends a process, other than the allocation's
 * memory and time, and the records of how near a job came to them. */
#pragma once

#include "base/units.h"
#include "recording/records.h"

enum jg_system_limit {
    JG_ADDRESS_SPACE,
    JG_DATA_SIZE,
    JG_PROCESS_CPU_TIME,
    JG_FILE_SIZE,
    JG_OPEN_FILES,
    JG_USER_TASKS,
    JG_ULIMITS, /* those above */
    JG_CGROUP_TASKS = JG_ULIMITS,
    JG_JAVA_HEAP,
    JG_DISK_SPACE,
    JG_DISK_INODES,
    JG_DISK_QUOTA,
    JG_INODE_QUOTA,
    JG_SYSTEM_LIMITS
};

struct jg_system_limit_info {
    const char *name;    /* in recordings and JSON */
    const char *setting; /* as a user knows it */
    const char *subject; /* what it limits */
    enum {
        JG_OF_BYTES,
        JG_OF_MICROSECONDS,
        JG_OF_THINGS
    } unit;
};
extern const struct jg_system_limit_info jg_system_limits[JG_SYSTEM_LIMITS];

/* JG_SYSTEM_LIMITS for a name that this version does not know. */
enum jg_system_limit jg_system_limit_named(const char *name);
/* From the limit's unit to bytes, seconds or a count. */
double jg_system_limit_value(enum jg_system_limit limit, int64_t stored);
struct jg_label jg_format_system_limit(enum jg_system_limit limit, double value);

/* A filesystem refuses a write while a few blocks are left. An unknown figure is neither. */
bool jg_is_out_of_space(int64_t free_kib, int64_t size_kib);
bool jg_is_out_of_inodes(int64_t free_inodes);

enum {
    JG_PATH_BYTES = 512,
    /* The most processes and threads that jobgauge runs beside a job. */
    JG_OWN_TASKS = 16,
    JG_NO_HARD_LIMIT = -1,
};

/* How near one process, or for tasks the whole job, came to a limit. */
struct jg_limit_record {
    int64_t time_us; /* when it last held `used` */
    int64_t limit, used;
    int64_t hard_limit; /* of a ulimit: how far its user may raise it */
    int64_t step;   /* if its use was still rising: by how much it may have asked for more, or 0 */
    int64_t others; /* the part of `used` that is not the job's */
    int64_t refusals; /* that the kernel counted */
    int64_t pid;
    int64_t ended_us, signal;
    int64_t has_succeeded; /* 1 if it is a program of its own, and exited with 0 */
    char name[24];
    char process[JG_NAME_BYTES];
    char path[JG_PATH_BYTES]; /* of the file that reached the limit */
};
extern const struct jg_field jg_limit_record_fields[];

/* The counters that a JVM left when it ended. */
struct jg_java_record {
    int64_t time_us, pid;
    int64_t limit_bytes, used_bytes; /* of the heap */
    int64_t full_collections;
    int64_t full_us;        /* that the last of those took */
    int64_t since_full_us;  /* from its end to the JVM's end */
    int64_t after_young_us; /* from the end of the last young collection to that one's start */
    char cause[48];         /* of the last collection */
    char policy[32];        /* which names the collector */
};
extern const struct jg_field jg_java_record_fields[];

/* A filesystem that the job wrote to, or may have, when the job had ended. */
struct jg_filesystem_record {
    int64_t size_kib, free_kib, inodes, free_inodes;
    int64_t is_quota, is_inode_quota; /* 1 if those figures are a quota's */
    int64_t first_free_kib;           /* when the job was first seen to write there */
    /* The lowest of the last readings, and the bounds of what the job wrote anywhere after it. */
    int64_t low_free_kib, least_after_kib, most_after_kib;
    int64_t is_named; /* 1 if it holds the job's folder or $TMPDIR, or the command names it */
    int64_t folder_changed_us; /* when a file last came to that folder or left it */
    int64_t written_us; /* when a process of the job last wrote, with a file there open to write */
    int64_t pid;        /* that one */
    /* The user's files that changed during the job, and those of them that the job had open. */
    int64_t new_files, new_kib, seen_kib;
    int64_t changed_us; /* the latest of them */
    int64_t largest_kib, is_largest_seen;
    char process[JG_NAME_BYTES];
    char mount[JG_PATH_BYTES];
    char largest[JG_PATH_BYTES];
};
extern const struct jg_field jg_filesystem_record_fields[];

/* The error that the job's log ended with. */
struct jg_log_record {
    char phrase[64]; /* one of base/refusals.c, so never text of the job's */
};
extern const struct jg_field jg_log_record_fields[];
