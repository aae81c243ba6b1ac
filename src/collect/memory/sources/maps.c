#include "collect/memory/sources/maps.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

dev_t jg_internal_tmpfs_device(void)
{
    static struct stat status;
    if (status.st_dev == 0) {
        JG_AUTO_CLOSE fd = memfd_create("jobgauge", MFD_CLOEXEC);
        fstat(fd, &status);
    }
    return status.st_dev;
}

bool jg_maps_open(struct jg_maps *maps, pid_t pid)
{
    maps->pid = pid;
    bool is_open = jg_read_path(&maps->text, "%s/proc/%d/maps", jg_process_root(), pid) == 0;
    maps->cursor = is_open ? maps->text.data : NULL;
    return is_open;
}

static enum jg_backing find_backing(struct jg_maps *maps, const struct jg_mapping *mapping)
{
    if (major(mapping->device) != 0)
        return JG_BACKED_BY_DISK;
    if (mapping->device == jg_internal_tmpfs_device() || jg_text_starts(mapping->path, "/dev/shm/"))
        return JG_BACKED_BY_TMPFS;
    if (jg_text_starts(mapping->path, "/anon_hugepage") ||
        jg_text_starts(mapping->path, "/memfd:") || jg_text_starts(mapping->path, "/SYSV"))
        return JG_BACKED_BY_HUGETLB;
    if (maps->mounts.size == 0)
        jg_read_path(&maps->mounts, "%s/proc/%d/mountinfo", jg_process_root(), maps->pid);
    char device[32];
    snprintf(device, sizeof device, " 0:%u /", minor(mapping->device));
    const char *mount = strstr(jg_buffer_text(&maps->mounts), device);
    const char *type = mount ? strstr(mount, " - ") : NULL;
    if (type && jg_text_starts(type, " - hugetlbfs "))
        return JG_BACKED_BY_HUGETLB;
    return type && jg_text_starts(type, " - tmpfs ") ? JG_BACKED_BY_TMPFS : JG_BACKED_BY_DISK;
}

bool jg_maps_next(struct jg_maps *maps, struct jg_mapping *mapping)
{
    uint64_t page_bytes = (uint64_t)getpagesize();
    for (char *at; (at = strsep(&maps->cursor, "\n"));) {
        uint64_t first = strtoull(at, &at, 16) / page_bytes;
        uint64_t end = *at ? strtoull(at + 1, &at, 16) / page_bytes : 0;
        if (end <= first || strlen(at) < strlen(" rw-p 0 0:0") || (at[1] != 'r' && at[2] != 'w'))
            continue;
        *mapping = (struct jg_mapping){.first_page = first,
                                       .pages = end - first,
                                       .is_writable = at[2] == 'w',
                                       .is_shared = at[4] == 's'};
        mapping->offset_pages = strtoull(at + 5, &at, 16) / page_bytes;
        unsigned device_major = (unsigned)strtoul(at, &at, 16);
        mapping->device = makedev(device_major, *at ? (unsigned)strtoul(at + 1, &at, 16) : 0);
        mapping->inode = strtoull(at, &at, 10);
        mapping->path = at + strspn(at, " ");
        if (mapping->device != 0 && mapping->device != maps->last_device) {
            maps->last_device = mapping->device;
            maps->last_backing = find_backing(maps, mapping);
        }
        mapping->backing = mapping->device ? maps->last_backing : JG_BACKED_BY_NOTHING;
        return true;
    }
    return false;
}

void jg_maps_free(struct jg_maps *maps)
{
    jg_buffer_free(&maps->text);
    jg_buffer_free(&maps->mounts);
}
