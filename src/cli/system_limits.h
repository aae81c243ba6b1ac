/* The system's limits and the room on filesystems, as `info` shows them. */
#pragma once

#include "base/json.h"
#include "collect/cgroup/place.h"
#include "collect/filesystems/filesystem.h"
#include "collect/limits/ulimits.h"

enum {
    JG_SHOWN_FOLDERS = 3
};

struct jg_shown_limits {
    int64_t of[JG_DISK_SPACE]; /* in the units of jg_system_limits; JG_UNKNOWN for none */
    bool has_ulimits;
    int64_t cgroup_tasks;
    int filesystem_count;
    struct jg_filesystem filesystems[JG_SHOWN_FOLDERS];
};

/* Of a process, or with pid 0 our own. It waits briefly for filesystems. */
void jg_shown_limits_find(struct jg_shown_limits *shown, pid_t pid, const struct jg_cgroup *pids);
/* Appends strings. */
void jg_shown_limits_describe(struct jg_buffer *lines, const struct jg_shown_limits *shown);
void jg_shown_limits_put_json(struct jg_json *json, const struct jg_shown_limits *shown);
