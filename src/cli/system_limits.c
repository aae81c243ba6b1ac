#include "cli/system_limits.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/secrets.h"
#include "base/text.h"
#include "collect/limits/java.h"
#include "collect/limits/tasks.h"
#include "views/json/parts.h"

#define PATIENCE_US (2 * JG_SECOND)

/* A later option wins, and so does a later one of these variables. */
static int64_t find_heap_option(void)
{
    static const char *const names[] = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"};
    int64_t bytes = JG_UNKNOWN;
    for (size_t i = 0; i < JG_COUNT(names); i++) {
        for (const char *at = getenv(names[i]); at && (at = strstr(at, "-Xmx"));) {
            at += strlen("-Xmx");
            char size[32];
            snprintf(size, sizeof size, "%.*s", (int)strcspn(at, " \t\n\"'"), at);
            int64_t parsed;
            bytes = jg_parse_size(size, &parsed, &(struct jg_error){0}) == 0 ? parsed : bytes;
        }
    }
    return bytes;
}

static void add_folder(struct jg_shown_limits *shown, const struct jg_mount_table *mounts,
                       const char *folder)
{
    struct jg_volume volume;
    if (*folder != '/' || !jg_volume_of_mount(jg_mount_of_path(mounts, folder), &volume))
        return;
    for (int i = 0; i < shown->filesystem_count; i++) {
        if (strcmp(shown->filesystems[i].place.volume.device, volume.device) == 0)
            return;
    }
    struct jg_filesystem *filesystem = &shown->filesystems[shown->filesystem_count++];
    jg_filesystem_init(filesystem, &volume);
    jg_filesystem_add_folder(filesystem, folder, strlen(folder));
    jg_filesystem_ask_room(filesystem);
}

static void find_filesystems(struct jg_shown_limits *shown, pid_t pid, int64_t deadline_us)
{
    JG_AUTO_MOUNT_TABLE mounts = {0};
    jg_mount_table_read(&mounts, "self");
    char link[32] = "/proc/self/cwd", folder[JG_PATH_BYTES] = "";
    if (pid)
        snprintf(link, sizeof link, "/proc/%d/cwd", pid);
    if (readlink(link, folder, sizeof folder - 1) > 0)
        add_folder(shown, &mounts, folder);
    const char *temporary = getenv("TMPDIR");
    add_folder(shown, &mounts, temporary && *temporary ? temporary : "/tmp");
    add_folder(shown, &mounts, "/dev/shm");
    for (int i = 0; i < shown->filesystem_count; i++) {
        jg_filesystem_take_room(&shown->filesystems[i], deadline_us);
        jg_errand_drop(&shown->filesystems[i].errand);
        jg_mask_text(shown->filesystems[i].place.volume.point);
    }
}

static bool read_whole(int fd, void *bytes, size_t size)
{
    for (ssize_t got; size > 0; size -= (size_t)got, bytes = (char *)bytes + got) {
        got = read(fd, bytes, size);
        if (got <= 0)
            return false;
    }
    return true;
}

/* In a child, since a process cannot end while one of its threads waits for a hung mount. */
static void ask_filesystems(struct jg_shown_limits *shown, pid_t pid)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    if (fork() == 0) {
        jg_close_all_but(&ends[1], 1);
        int64_t deadline_us = jg_now_us() + PATIENCE_US;
        if (pid)
            shown->of[JG_JAVA_HEAP] = jg_java_heap_limit(pid, deadline_us);
        find_filesystems(shown, pid, deadline_us);
        _exit(jg_write_all(ends[1], shown, sizeof *shown) < 0);
    }
    jg_close(&ends[1]);
    struct jg_shown_limits answer;
    if (read_whole(ends[0], &answer, sizeof answer))
        *shown = answer;
    jg_close(&ends[0]);
}

void jg_shown_limits_find(struct jg_shown_limits *shown, pid_t pid, const struct jg_cgroup *pids)
{
    *shown = (struct jg_shown_limits){0};
    struct jg_ulimits ulimits;
    shown->has_ulimits = jg_ulimits_read(pid, &ulimits);
    for (int i = 0; i < JG_ULIMITS; i++)
        shown->of[i] = shown->has_ulimits ? ulimits.of[i] : JG_UNKNOWN;
    struct jg_tasks tasks;
    jg_tasks_open(&tasks, pids);
    shown->of[JG_CGROUP_TASKS] = tasks.cgroup_limit;
    shown->cgroup_tasks = jg_cgroup_number(&tasks.group, "pids.current", "pids.current");
    jg_tasks_close(&tasks);
    shown->of[JG_JAVA_HEAP] = pid ? JG_UNKNOWN : find_heap_option();
    ask_filesystems(shown, pid);
}

static void describe_room(struct jg_buffer *lines, const struct jg_filesystem *filesystem)
{
    const struct jg_room *room = &filesystem->room;
    const char *point = filesystem->place.volume.point;
    char inodes[64] = "";
    if (filesystem->has_room && jg_known(room->free_inodes))
        snprintf(inodes, sizeof inodes, ", and %lld inodes%s", (long long)room->free_inodes,
                 room->is_inode_quota ? " of a quota" : "");
    if (filesystem->has_room)
        jg_buffer_add_string(lines, "%-10s %s has %s free of %s%s%s", "Room", point,
                             jg_format_size(jg_real(room->free_kib) * JG_KIB).text,
                             room->is_quota ? "a quota of " : "",
                             jg_format_size(jg_real(room->size_kib) * JG_KIB).text, inodes);
    else
        jg_buffer_add_string(lines, "%-10s %s does not tell", "Room", point);
}

void jg_shown_limits_describe(struct jg_buffer *lines, const struct jg_shown_limits *shown)
{
    JG_AUTO_BUFFER unlimited = {0};
    for (enum jg_system_limit i = 0; i < JG_COUNT(shown->of); i++) {
        const struct jg_system_limit_info *info = &jg_system_limits[i];
        char use[48] = "";
        if (i == JG_CGROUP_TASKS && jg_known(shown->cgroup_tasks))
            snprintf(use, sizeof use, ", %lld in use", (long long)shown->cgroup_tasks);
        if (jg_known(shown->of[i]))
            jg_buffer_add_string(
                lines, "%-10s %s %s%s%s", info->setting,
                jg_format_system_limit(i, jg_system_limit_value(i, shown->of[i])).text,
                info->unit == JG_OF_THINGS ? "" : "of ", info->subject, use);
        else if (i == JG_CGROUP_TASKS || (i < JG_ULIMITS && shown->has_ulimits))
            jg_buffer_printf(&unlimited, "%s%s", unlimited.size ? ", " : "", info->setting);
    }
    if (unlimited.size > 0)
        jg_buffer_add_string(lines, "%-10s %s", "Not set", jg_buffer_text(&unlimited));
    if (!shown->has_ulimits)
        jg_buffer_add_string(lines, "%-10s %s", "ulimit", "hidden from this user");
    for (int i = 0; i < shown->filesystem_count; i++)
        describe_room(lines, &shown->filesystems[i]);
}

void jg_shown_limits_put_json(struct jg_json *json, const struct jg_shown_limits *shown)
{
    jg_json_open(json, "limits", '{');
    for (enum jg_system_limit i = 0; i < JG_COUNT(shown->of); i++)
        jg_json_whole(json, jg_system_limits[i].name, jg_system_limit_value(i, shown->of[i]));
    jg_json_close(json, '}');
    jg_json_open(json, "filesystems", '[');
    for (int i = 0; i < shown->filesystem_count; i++) {
        const struct jg_filesystem *filesystem = &shown->filesystems[i];
        const struct jg_room *room = &filesystem->room;
        double kib = filesystem->has_room ? (double)JG_KIB : NAN;
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "mount", filesystem->place.volume.point);
        jg_json_whole(json, "size_bytes", jg_real(room->size_kib) * kib);
        jg_json_whole(json, "free_bytes", jg_real(room->free_kib) * kib);
        jg_json_integer(json, "free_inodes", filesystem->has_room ? room->free_inodes : JG_UNKNOWN);
        jg_json_bool(json, "quota", room->is_quota);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}
