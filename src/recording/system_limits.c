#include "recording/system_limits.h"

#include "base/clock.h"

enum {
    /* Full is the lesser of these: ext4 and XFS refuse a large page that does not fit whole. */
    FULL_PARTS = 100,
    FULL_KIB = 4096,
};

const struct jg_system_limit_info jg_system_limits[] = {
    [JG_ADDRESS_SPACE] = {"address_space", "ulimit -v", "address space", JG_OF_BYTES},
    [JG_DATA_SIZE] = {"data_size", "ulimit -d", "data", JG_OF_BYTES},
    [JG_PROCESS_CPU_TIME] = {"cpu_time", "ulimit -t", "CPU time", JG_OF_MICROSECONDS},
    [JG_FILE_SIZE] = {"file_size", "ulimit -f", "file size", JG_OF_BYTES},
    [JG_OPEN_FILES] = {"open_files", "ulimit -n", "open files", JG_OF_THINGS},
    [JG_USER_TASKS] = {"user_tasks", "ulimit -u", "processes and threads", JG_OF_THINGS},
    [JG_CGROUP_TASKS] = {"cgroup_tasks", "pids.max", "processes and threads", JG_OF_THINGS},
    [JG_JAVA_HEAP] = {"java_heap", "-Xmx", "Java heap", JG_OF_BYTES},
    [JG_DISK_SPACE] = {"disk_space", "disk full", "space", JG_OF_BYTES},
    [JG_DISK_INODES] = {"disk_inodes", "no inodes", "inodes", JG_OF_THINGS},
    [JG_DISK_QUOTA] = {"disk_quota", "disk quota", "space", JG_OF_BYTES},
    [JG_INODE_QUOTA] = {"inode_quota", "inode quota", "inodes", JG_OF_THINGS},
};

enum jg_system_limit jg_system_limit_named(const char *name)
{
    enum jg_system_limit limit = 0;
    while (limit < JG_SYSTEM_LIMITS && strcmp(jg_system_limits[limit].name, name) != 0)
        limit++;
    return limit;
}

double jg_system_limit_value(enum jg_system_limit limit, int64_t stored)
{
    return jg_system_limits[limit].unit == JG_OF_MICROSECONDS ? jg_seconds(stored)
                                                              : jg_real(stored);
}

struct jg_label jg_format_system_limit(enum jg_system_limit limit, double value)
{
    return jg_system_limits[limit].unit == JG_OF_BYTES    ? jg_format_size(value)
           : jg_system_limits[limit].unit == JG_OF_THINGS ? jg_format_count(value)
                                                          : jg_format_duration(value);
}

bool jg_is_out_of_space(int64_t free_kib, int64_t size_kib)
{
    return jg_known(free_kib) && free_kib <= jg_min(size_kib / FULL_PARTS, FULL_KIB);
}

bool jg_is_out_of_inodes(int64_t free_inodes)
{
    return free_inodes == 0;
}

const struct jg_field jg_limit_record_fields[] = {
    JG_FIELD(INTEGER, struct jg_limit_record, time_us),
    JG_FIELD(INTEGER, struct jg_limit_record, limit),
    JG_FIELD(INTEGER, struct jg_limit_record, used),
    JG_FIELD(INTEGER, struct jg_limit_record, step),
    JG_FIELD(INTEGER, struct jg_limit_record, others),
    JG_FIELD(INTEGER, struct jg_limit_record, refusals),
    JG_FIELD(INTEGER, struct jg_limit_record, pid),
    JG_FIELD(INTEGER, struct jg_limit_record, ended_us),
    JG_FIELD(INTEGER, struct jg_limit_record, signal),
    JG_FIELD(INTEGER, struct jg_limit_record, has_succeeded),
    JG_FIELD(TEXT, struct jg_limit_record, name),
    JG_FIELD(TEXT, struct jg_limit_record, process),
    JG_FIELD(TEXT, struct jg_limit_record, path),
    JG_FIELD(INTEGER, struct jg_limit_record, hard_limit),
    {0},
};

const struct jg_field jg_java_record_fields[] = {
    JG_FIELD(INTEGER, struct jg_java_record, time_us),
    JG_FIELD(INTEGER, struct jg_java_record, pid),
    JG_FIELD(INTEGER, struct jg_java_record, limit_bytes),
    JG_FIELD(INTEGER, struct jg_java_record, used_bytes),
    JG_FIELD(INTEGER, struct jg_java_record, full_collections),
    JG_FIELD(INTEGER, struct jg_java_record, full_us),
    JG_FIELD(INTEGER, struct jg_java_record, since_full_us),
    JG_FIELD(INTEGER, struct jg_java_record, after_young_us),
    JG_FIELD(TEXT, struct jg_java_record, cause),
    JG_FIELD(TEXT, struct jg_java_record, policy),
    {0},
};

const struct jg_field jg_filesystem_record_fields[] = {
    JG_FIELD(INTEGER, struct jg_filesystem_record, size_kib),
    JG_FIELD(INTEGER, struct jg_filesystem_record, free_kib),
    JG_FIELD(INTEGER, struct jg_filesystem_record, inodes),
    JG_FIELD(INTEGER, struct jg_filesystem_record, free_inodes),
    JG_FIELD(INTEGER, struct jg_filesystem_record, is_quota),
    JG_FIELD(INTEGER, struct jg_filesystem_record, is_inode_quota),
    JG_FIELD(INTEGER, struct jg_filesystem_record, first_free_kib),
    JG_FIELD(INTEGER, struct jg_filesystem_record, low_free_kib),
    JG_FIELD(INTEGER, struct jg_filesystem_record, least_after_kib),
    JG_FIELD(INTEGER, struct jg_filesystem_record, most_after_kib),
    JG_FIELD(INTEGER, struct jg_filesystem_record, is_named),
    JG_FIELD(INTEGER, struct jg_filesystem_record, folder_changed_us),
    JG_FIELD(INTEGER, struct jg_filesystem_record, written_us),
    JG_FIELD(INTEGER, struct jg_filesystem_record, pid),
    JG_FIELD(INTEGER, struct jg_filesystem_record, new_files),
    JG_FIELD(INTEGER, struct jg_filesystem_record, new_kib),
    JG_FIELD(INTEGER, struct jg_filesystem_record, seen_kib),
    JG_FIELD(INTEGER, struct jg_filesystem_record, changed_us),
    JG_FIELD(INTEGER, struct jg_filesystem_record, largest_kib),
    JG_FIELD(INTEGER, struct jg_filesystem_record, is_largest_seen),
    JG_FIELD(TEXT, struct jg_filesystem_record, process),
    JG_FIELD(TEXT, struct jg_filesystem_record, mount),
    JG_FIELD(TEXT, struct jg_filesystem_record, largest),
    {0},
};

const struct jg_field jg_log_record_fields[] = {
    JG_FIELD(TEXT, struct jg_log_record, phrase),
    {0},
};
