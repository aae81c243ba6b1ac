/* Reads the files that schedulers keep for a running job: its hosts, its script, its settings. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

/* Replaces `text` with a regular file, or its first `most` bytes. `path` may be NULL. Returns when
 * it was written, in microseconds since 1970, or JG_UNKNOWN if it cannot be read. */
int64_t jg_job_file_read(struct jg_buffer *text, const char *path, size_t most);
enum {
    JG_SETTINGS_BYTES = 256 << 10, /* holds any ad, and the directives of any script */
    JG_HOST_LIST_BYTES = 64 << 20, /* a line for each of two million tasks */
};

/* A job's slots, by host. Each is JG_UNKNOWN if the list is empty or malformed. */
struct jg_host_shares {
    int64_t hosts, slots;
    int64_t own_slots; /* on this host; on the first, which runs the script, if it is not listed */
};
enum jg_host_list {
    JG_HOST_FOR_EACH_SLOT, /* a name on each line */
    JG_HOST_AND_COUNT_LINES,
    JG_HOST_AND_COUNT_WORDS,
};
/* Cuts `list` into words. */
struct jg_host_shares jg_host_shares_count(char *list, enum jg_host_list form);

/* Appends to a list of strings what the script's `-l` options ask for, such as "mem=1gb".
 * Directives are the lines that start with `prefix`, and with `ends_at_command` only those before
 * the first command. */
void jg_script_list_resources(struct jg_buffer *resources, char *script, const char *prefix,
                              bool ends_at_command);
/* What follows "NAME=" in `resource`, or NULL. */
const char *jg_resource_value(const char *resource, const char *name);
/* Appends to a string in an array, if all of it fits. */
void jg_extras_add(char *extras, size_t capacity, char separator, const char *resource);
