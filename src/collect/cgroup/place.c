#include "collect/cgroup/place.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/number.h"
#include "base/text.h"
#include "collect/mounts.h"

/* Version 1 has no word for it, only the largest multiple of the page size. */
#define UNLIMITED (INT64_C(1) << 62)

static const char *const v1_names[JG_CONTROLLERS] = {
    [JG_MEMORY_CONTROLLER] = "memory",    [JG_QUOTA_CONTROLLER] = "cpu",
    [JG_CPU_TIME_CONTROLLER] = "cpuacct", [JG_CPUSET_CONTROLLER] = "cpuset",
    [JG_PIDS_CONTROLLER] = "pids",
};

static bool list_has(const char *list, const char *name)
{
    for (const char *at = list; name && *at; at += *at == ',') {
        size_t length = strcspn(at, ",");
        if (length == strlen(name) && strncmp(at, name, length) == 0)
            return true;
        at += length;
    }
    return false;
}

struct membership {
    int version;
    const char *path;
};

/* On a hybrid host each controller is in version 1 if it is named there, whatever line 0 says. */
static void read_memberships(char *text, struct membership *of)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":"); /* the path may hold more colons */
        for (int i = 0; line && i < JG_CONTROLLERS; i++) {
            if (list_has(controllers, v1_names[i]))
                of[i] = (struct membership){1, line};
            else if (!*controllers && of[i].version != 1)
                of[i] = (struct membership){2, line};
        }
    }
}

static int version_of(const struct jg_mount *mount)
{
    return strcmp(mount->type, "cgroup2") == 0 ? 2 : 1;
}

/* Of several mounts that show the group, the one that shows most of its ancestors is best. */
static void try_mount(struct jg_cgroup *group, const struct jg_mount *mount, const char *path)
{
    if (!jg_text_starts(path, mount->root))
        return;
    const char *rest = path + strlen(mount->root);
    /* A group outside our namespace can still be under a mount that was made outside it. */
    while (jg_text_starts(rest, "/../"))
        rest += strlen("/..");
    if ((*rest && *rest != '/') || strcmp(rest, "/..") == 0)
        return;
    rest = strcmp(rest, "/") == 0 ? "" : rest;
    struct jg_cgroup found = {version_of(mount), *mount->root != 0,
                              strlen(jg_sysroot()) + strlen(mount->point), ""};
    int length =
        snprintf(found.folder, sizeof found.folder, "%s%s%s", jg_sysroot(), mount->point, rest);
    bool better = !group->version || strlen(rest) > strlen(group->folder + group->mount_length);
    if (better && length < (int)sizeof found.folder && access(found.folder, X_OK) == 0)
        *group = found;
}

void jg_cgroup_find(struct jg_cgroup_places *places, const char *process)
{
    *places = (struct jg_cgroup_places){.missing = "this kernel shows no cgroups"};
    JG_AUTO_BUFFER groups = {0};
    JG_AUTO_BUFFER mounts = {0};
    struct membership of[JG_CONTROLLERS] = {0};
    if (jg_read_path(&groups, "%s/proc/%s/cgroup", jg_sysroot(), process) < 0)
        return;
    read_memberships(groups.data, of);
    const struct membership *memory = &of[JG_MEMORY_CONTROLLER];
    jg_text_copy(places->path, sizeof places->path, memory->version ? memory->path : "");

    jg_read_path(&mounts, "%s/proc/self/mountinfo", jg_sysroot());
    for (char *text = mounts.data, *line; (line = strsep(&text, "\n"));) {
        struct jg_mount mount;
        bool is_cgroup = strstr(line, " - cgroup") && jg_parse_mount(line, &mount);
        for (int i = 0; is_cgroup && i < JG_CONTROLLERS; i++) {
            if (of[i].version == version_of(&mount) &&
                (of[i].version == 2 || list_has(mount.options, v1_names[i])))
                try_mount(&places->of[i], &mount, of[i].path);
        }
    }
    places->missing = places->of[JG_MEMORY_CONTROLLER].version ? NULL
                      : memory->version ? "the job's memory cgroup is not mounted here"
                                        : "this kernel has no memory controller";
}

bool jg_cgroup_up(struct jg_cgroup *group)
{
    char *slash = strrchr(group->folder + group->mount_length, '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

const char *jg_cgroup_name(const struct jg_cgroup *group)
{
    const char *slash = strrchr(group->folder + group->mount_length, '/');
    return slash ? slash + 1 : "";
}

int jg_cgroup_open(const struct jg_cgroup *group, const char *v1_name, const char *v2_name)
{
    const char *name = group->version == 1 ? v1_name : group->version == 2 ? v2_name : NULL;
    return name ? jg_open("%s/%s", group->folder, name) : -ENOENT;
}

const char *jg_cgroup_text(const struct jg_cgroup *group, const char *v1_name, const char *v2_name,
                           struct jg_buffer *text)
{
    JG_AUTO_CLOSE fd = jg_cgroup_open(group, v1_name, v2_name);
    return jg_read_piece(fd, text) < 0 ? "" : jg_buffer_text(text);
}

int64_t jg_cgroup_number(const struct jg_cgroup *group, const char *v1_name, const char *v2_name)
{
    JG_AUTO_BUFFER text = {0};
    const char *at = jg_cgroup_text(group, v1_name, v2_name, &text);
    int64_t number = jg_take_integer(&at);
    return number >= 0 && number < UNLIMITED ? number : JG_UNKNOWN;
}

int jg_cgroup_open_nearest(struct jg_cgroup *group, const char *v1_name, const char *v2_name)
{
    int fd;
    do
        fd = jg_cgroup_open(group, v1_name, v2_name);
    while (fd < 0 && group->version == 2 && jg_cgroup_up(group));
    return fd;
}
