/* Says which filesystem a path is on, from the tables of mounts alone, so that it never blocks. */
#pragma once

#include "collect/mounts.h"
#include "recording/system_limits.h"

/* A mounted filesystem. */
struct jg_volume {
    char device[24];
    char point[JG_PATH_BYTES];
    char source[128];
    bool is_local; /* its answers need no server */
};

/* A table of mounts, parsed. */
struct jg_mount_table {
    struct jg_buffer mounts; /* of struct jg_mount */
    struct jg_buffer text;
};

/* `process` is a pid or "self". */
void jg_mount_table_read(struct jg_mount_table *table, const char *process);
void jg_mount_table_free(struct jg_mount_table *table);
#define JG_AUTO_MOUNT_TABLE __attribute__((cleanup(jg_mount_table_free))) struct jg_mount_table

/* These return NULL if there is none. The path must be absolute. */
const struct jg_mount *jg_mount_with_id(const struct jg_mount_table *table, int64_t id);
const struct jg_mount *jg_mount_of_path(const struct jg_mount_table *table, const char *path);
/* Finds where `table` shows a file that another table has under `mount`, and rewrites its path. */
const struct jg_mount *jg_mount_translate(const struct jg_mount_table *table,
                                          const struct jg_mount *mount, char path[JG_PATH_BYTES]);
/* False for a mount that is read-only, or holds no data, as /proc does not. */
bool jg_volume_of_mount(const struct jg_mount *mount, struct jg_volume *volume);
