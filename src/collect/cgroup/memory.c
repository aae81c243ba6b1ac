#include "collect/cgroup/memory.h"

#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/number.h"

struct stat_text {
    const char *text;
    const char *prefix;
};

/* The sum of those keys in a list that it has; JG_UNKNOWN if it has none. */
static int64_t sum(struct stat_text stat, const char *keys)
{
    int64_t total = JG_UNKNOWN;
    for (const char *key = keys; *key; key += *key == ' ') {
        size_t length = strcspn(key, " ");
        char whole[64];
        snprintf(whole, sizeof whole, "%s%.*s ", stat.prefix, (int)length, key);
        int64_t value = jg_keyed_number(stat.text, whole);
        if (jg_known(value))
            total = jg_or(total, 0) + jg_min(value, INT64_C(1) << 50);
        key += length;
    }
    return total;
}

static int64_t kernel_bytes(struct stat_text stat, int64_t reclaimable_slab)
{
    int64_t all = sum(stat, "kernel"); /* from Linux 5.18 */
    return jg_known(all) ? jg_max(all - jg_or(reclaimable_slab, 0), 0)
                         : jg_or(sum(stat, "kernel_stack pagetables percpu slab_unreclaimable"), 0);
}

struct jg_cgroup_memory jg_parse_memory_stat(const char *text, int version)
{
    struct stat_text stat = {text, version == 1 ? "total_" : ""};
    struct jg_cgroup_memory memory = {
        .anonymous = sum(stat, version == 1 ? "rss" : "anon"),
        .shared = sum(stat, "shmem"),
        .cache = sum(stat, "active_file inactive_file"),
        .files = sum(stat, version == 1 ? "cache" : "file"),
        .mapped = sum(stat, version == 1 ? "mapped_file" : "file_mapped"),
        .dirty = sum(stat, version == 1 ? "dirty writeback" : "file_dirty file_writeback"),
        .reclaimable_slab = sum(stat, "slab_reclaimable"),
        .swap = sum(stat, "swap"),
        .refaults = sum(stat, "workingset_refault workingset_refault_file workingset_refault_anon"),
    };
    if (jg_known(memory.refaults))
        memory.refaults = jg_min(memory.refaults, INT64_C(1) << 46) * getpagesize();
    /* From this file alone: the group's total less its cache would mix two moments, and read as
     * full when a large file is deleted between them. Shared memory is on the anonymous lists. */
    memory.unreclaimable =
        jg_or(sum(stat, "active_anon inactive_anon unevictable"), memory.anonymous);
    /* Such pages move to the lists of files. */
    if (jg_known(memory.anonymous))
        memory.lazy = jg_clamp(memory.anonymous + jg_or(memory.shared, 0) - memory.unreclaimable, 0,
                               memory.anonymous);
    if (jg_known(memory.unreclaimable))
        memory.unreclaimable +=
            kernel_bytes(stat, memory.reclaimable_slab) + jg_or(sum(stat, "sock"), 0);
    return memory;
}
