#include "collect/tree/stops.h"

#include <stdlib.h>

#include "base/files.h"

enum {
    /* Ids that were used again could make a circle of parents. */
    MOST_GENERATIONS = 64
};

static bool is_stopped(const struct jg_member *member)
{
    return !member->gone && member->stat.state == 'T';
}

/* With a NULL `ancestor`, any that is stopped. */
static bool descends_from(const struct jg_members *members, const struct jg_member *member,
                          const struct jg_member *ancestor)
{
    for (int i = 0; i < MOST_GENERATIONS; i++) {
        member = jg_members_find(members, member->stat.parent);
        if (!member || member == ancestor || (!ancestor && is_stopped(member)))
            return member != NULL;
    }
    return false;
}

static bool waits_for_stopped(const struct jg_members *members, const struct jg_member *sleeper)
{
    if (descends_from(members, sleeper, NULL))
        return true;
    JG_EACH_MEMBER (member, members) {
        if (is_stopped(member) && descends_from(members, member, sleeper))
            return true;
    }
    return false;
}

bool jg_members_are_stopped(const struct jg_members *members)
{
    bool has_stopped = false;
    JG_EACH_MEMBER (member, members)
        has_stopped |= is_stopped(member) && !member->is_ours;
    if (!has_stopped)
        return false;
    JG_EACH_MEMBER (member, members) {
        if (member->is_ours || !jg_member_is_alive(member) || is_stopped(member))
            continue;
        if (member->stat.state != 'S' || !waits_for_stopped(members, member))
            return false;
    }
    return true;
}

/* `opening` is what comes before the cgroup's path in a line of `groups`. */
static bool cgroup_says(const char *groups, const char *opening, const char *mount,
                        const char *file, const char *words)
{
    const char *path = strstr(groups, opening);
    if (!path)
        return false;
    path += strlen(opening) - 1;
    JG_AUTO_BUFFER text = {0};
    return jg_read_path(&text, "%s/sys/fs/cgroup%s%.*s/%s", jg_sysroot(), mount,
                        (int)strcspn(path, "\n"), path, file) == 0 &&
           strstr(jg_buffer_text(&text), words);
}

bool jg_process_is_frozen(pid_t pid)
{
    JG_AUTO_BUFFER text = {0};
    JG_AUTO_BUFFER own = {0};
    jg_read_path(&text, "%s/proc/%d/cgroup", jg_process_root(), pid);
    jg_read_path(&own, "%s/proc/self/cgroup", jg_process_root());
    const char *groups = jg_buffer_text(&text);
    return strcmp(groups, jg_buffer_text(&own)) != 0 &&
           (cgroup_says(groups, ":freezer:/", "/freezer", "freezer.state", "FROZEN") ||
            cgroup_says(groups, "0::/", "", "cgroup.events", "frozen 1"));
}

bool jg_members_ignore(const struct jg_members *members, int signal)
{
    static const char key[] = "\nSigIgn:";
    JG_AUTO_BUFFER text = {0};
    bool has_any = false;
    JG_EACH_MEMBER (member, members) {
        if (!jg_member_is_alive(member) || member->is_ours ||
            jg_read_path(&text, "%s/proc/%d/status", jg_process_root(), member->pid) < 0)
            continue;
        /* One that is being reaped shows no threads, and empty masks. */
        if (jg_keyed_number(jg_buffer_text(&text), "Threads:") == 0)
            continue;
        const char *mask = strstr(jg_buffer_text(&text), key);
        if (!mask || !(strtoull(mask + strlen(key), NULL, 16) >> (signal - 1) & 1))
            return false;
        has_any = true;
    }
    return has_any;
}
