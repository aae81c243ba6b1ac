#include "collect/gpu/kfd.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"

#define KFD "/sys/class/kfd/kfd"

/* ROCm passes over a node whose render device it cannot open, as in a container that was given
 * others. access() asks the device cgroup too, and wakes no card. */
static bool may_open(int64_t render_minor)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/dev/dri", jg_sysroot());
    if (*jg_sysroot() && access(path, F_OK) < 0)
        return true; /* a copy of /sys alone says nothing of devices */
    snprintf(path, sizeof path, "%s/dev/dri/renderD%lld", jg_sysroot(), (long long)render_minor);
    return access(path, R_OK | W_OK) == 0;
}

static void add_node(struct jg_buffer *nodes, const char *folder)
{
    JG_AUTO_BUFFER text = {0};
    struct jg_kfd_node node = {.id = jg_parse_count(jg_read_in(&text, folder, "gpu_id"))};
    if (node.id == 0)
        return; /* a CPU */
    const char *properties = jg_read_in(&text, folder, "properties");
    node.domain = jg_or(jg_keyed_number(properties, "domain "), 0);
    node.location = jg_keyed_number(properties, "location_id ");
    node.render_minor = jg_keyed_number(properties, "drm_render_minor ");
    const char *unique_id = strstr(properties, "unique_id ");
    node.unique_id = unique_id ? strtoull(unique_id + strlen("unique_id "), NULL, 10) : 0;
    node.is_readable = jg_known(node.id) && jg_known(node.location);
    node.is_usable = node.is_readable && may_open(node.render_minor);
    node.memory_bytes =
        jg_keyed_number(jg_read_in(&text, folder, "mem_banks/0/properties"), "size_in_bytes ");
    jg_buffer_add(nodes, &node, sizeof node);
}

void jg_kfd_list_nodes(struct jg_buffer *nodes)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s" KFD "/topology/nodes", jg_sysroot());
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        snprintf(path, sizeof path, "%s" KFD "/topology/nodes/%s", jg_sysroot(),
                 entries[i]->d_name);
        if (jg_known(jg_parse_count(entries[i]->d_name)))
            add_node(nodes, path);
        free(entries[i]);
    }
    free(entries);
}

/* ROCm's memory may or may not show in fdinfo as well: the larger figure counts. */
bool jg_kfd_add_processes(struct jg_gpu *gpu, int64_t id)
{
    JG_AUTO_FOLDER processes = jg_open_folder("%s" KFD "/proc", jg_sysroot());
    JG_AUTO_BUFFER text = {0};
    bool is_open = false;
    for (const char *name; (name = jg_next_name(processes));) {
        int64_t pid = jg_parse_count(name);
        if (pid < 1 || pid > INT_MAX ||
            jg_read_path(&text, "%s" KFD "/proc/%s/vram_%lld", jg_sysroot(), name, (long long)id) <
                0)
            continue;
        is_open = true;
        int64_t bytes = jg_parse_count(jg_buffer_text(&text));
        if (bytes > 0)
            jg_gpu_add_process(gpu, (pid_t)pid, jg_min(bytes, INT64_C(1) << 46));
    }
    return is_open;
}
