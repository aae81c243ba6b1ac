#include "collect/memory/sources/cgroup.h"

#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "collect/cgroup/memory.h"

#define LIST_EVERY_US (10 * JG_SECOND)
/* Enough to fill a few MiB. */
#define NOTABLE_CPU_US (2 * JG_MILLISECOND)

enum {
    MOST_BYSTANDERS = 16,
    MOST_SUBGROUPS = 64,
    LARGEST_BYSTANDER_KIB = 16 << 10,
    /* The recorder and any program take about half of this to start, with the kernel's part. */
    STARTING_KIB = 2 << 10,
    /* The members are listed again when the group's use has moved by one part in this many. */
    LISTED_PARTS = 50,
};

struct bystander {
    pid_t pid;
    clockid_t clock;
    int64_t clock_us, children_faults;
};

void jg_own_cgroup_open(struct jg_own_cgroup *own, const struct jg_cgroup *group)
{
    *own = (struct jg_own_cgroup){.group = *group,
                                  .usage_fd = -1,
                                  .peak_fd = -1,
                                  .swap_fd = -1,
                                  .own_statm_fd = -1,
                                  .logger_statm_fd = -1};
    own->stat_fd = jg_cgroup_open_nearest(&own->group, "memory.stat", "memory.stat");
}

void jg_own_cgroup_close(struct jg_own_cgroup *own)
{
    int *fds[] = {&own->stat_fd, &own->usage_fd,     &own->peak_fd,
                  &own->swap_fd, &own->own_statm_fd, &own->logger_statm_fd};
    for (size_t i = 0; i < JG_COUNT(fds); i++)
        jg_close(fds[i]);
    jg_buffer_free(&own->bystanders);
    jg_buffer_free(&own->text);
}

static bool add_pids(struct jg_own_cgroup *own, const char *folder, struct jg_buffer *pids)
{
    bool has_read = jg_read_path(&own->text, "%s/cgroup.procs", folder) == 0;
    const char *at = jg_buffer_text(&own->text);
    for (int64_t pid; jg_known(pid = jg_take_integer(&at)); at += *at == '\n')
        jg_buffer_add(pids, &(pid_t){(pid_t)jg_min(pid, INT32_MAX)}, sizeof(pid_t));
    return has_read;
}

static bool list_pids(struct jg_own_cgroup *own, struct jg_buffer *pids)
{
    /* A folder has two links, and one more for each folder in it. */
    struct stat folder;
    if (stat(own->group.folder, &folder) == 0 && folder.st_nlink == 2)
        return add_pids(own, own->group.folder, pids);
    FTS *walk = fts_open((char *[]){own->group.folder, NULL},
                         FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    int groups = 0;
    for (const FTSENT *entry; walk && groups <= MOST_SUBGROUPS && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D)
            groups += add_pids(own, entry->fts_path, pids) ? 1 : MOST_SUBGROUPS + 1;
    }
    if (walk)
        fts_close(walk);
    return groups > 0 && groups <= MOST_SUBGROUPS;
}

static bool is_bystander(const struct jg_own_cgroup *own, pid_t pid)
{
    JG_EACH_ITEM (bystander, &own->bystanders, const struct bystander) {
        if (bystander->pid == pid)
            return true;
    }
    return false;
}

static struct jg_memory read_memory(struct jg_own_cgroup *own, pid_t pid)
{
    struct jg_memory memory = {0};
    jg_read_path(&own->text, "%s/proc/%d/status", jg_process_root(), pid);
    jg_parse_status(jg_buffer_text(&own->text), &memory);
    return memory;
}

static bool is_large(struct jg_own_cgroup *own, pid_t pid, const struct jg_stat *stat)
{
    /* The size in stat is rough, and includes mapped files, but it clears a shell at no cost. */
    if (stat->resident_pages < LARGEST_BYSTANDER_KIB / 2 / jg_page_kib())
        return false;
    struct jg_memory memory = read_memory(own, pid);
    return memory.anonymous + memory.shared > LARGEST_BYSTANDER_KIB;
}

/* Returns whether the process is new, and not the job's or ours. */
static bool take_stranger(struct jg_own_cgroup *own, struct jg_members *members, pid_t pid)
{
    const struct jg_target *target = members->target;
    struct bystander fresh = {.pid = pid};
    struct jg_stat stat;
    own->is_shared |= pid == 0; /* of another PID namespace */
    if (pid == getpid() || pid == target->watcher_pid || is_bystander(own, pid) ||
        jg_read_stat(pid, &stat, &own->text) < 0 || clock_getcpuclockid(pid, &fresh.clock) != 0)
        return false;
    /* It was born since we looked for new ones, or is a witness of ours. */
    if (jg_members_find_even_if_gone(members, stat.parent) ||
        (stat.parent == target->watcher_pid && !target->attached))
        return false;
    fresh.clock_us = jg_clock_us(fresh.clock);
    fresh.children_faults = stat.children.of[JG_COUNT_MINOR_FAULTS];
    /* Such as squeue, which will soon have ended. */
    bool is_helper = stat.parent == getpid();
    own->has_helper |= is_helper;
    own->is_shared |= (stat.state == 'R' && !is_helper) || is_large(own, pid, &stat) ||
                      JG_ITEM_COUNT(&own->bystanders, struct bystander) == MOST_BYSTANDERS;
    jg_buffer_add(&own->bystanders, &fresh, sizeof fresh);
    return true;
}

/* Version 1 does not list the processes of other PID namespaces. There are none if the group is a
 * container's own, unless its memory is more than those that it lists can hold. */
static bool may_hide_others(struct jg_own_cgroup *own, const struct jg_members *members,
                            const struct jg_group_reading *reading)
{
    if (own->group.version != 1 || !jg_is_in_pid_namespace())
        return false;
    int64_t kib = LARGEST_BYSTANDER_KIB;
    JG_EACH_MEMBER (member, members)
        kib += member->memory.anonymous + member->memory_before.anonymous;
    JG_EACH_ITEM (bystander, &own->bystanders, const struct bystander)
        kib += read_memory(own, bystander->pid).anonymous;
    return *jg_cgroup_name(&own->group) || reading->held - reading->shared > kib;
}

/* Returns whether somebody has joined the group. */
static bool check_members(struct jg_own_cgroup *own, struct jg_members *members)
{
    JG_AUTO_BUFFER pids = {0};
    own->is_shared = !list_pids(own, &pids);
    bool has_stranger = false;
    JG_EACH_ITEM (pid, &pids, const pid_t) {
        struct jg_member *member = jg_members_find_even_if_gone(members, *pid);
        if (member)
            member->space.listed_in_cgroup = own->readings;
        else if (!own->is_shared)
            has_stranger |= take_stranger(own, members, *pid);
    }
    /* One that is missing has moved to another group, unless it has just ended. */
    JG_EACH_MEMBER (member, members)
        own->is_shared |= member->space.id && member->space.listed_in_cgroup != own->readings &&
                          jg_member_read_memory(members, member).anonymous > 0;
    if (own->is_shared)
        jg_buffer_clear(&own->bystanders);
    return has_stranger;
}

static bool bystanders_have_acted(struct jg_own_cgroup *own)
{
    bool have_acted = false;
    size_t kept = 0;
    JG_EACH_ITEM (bystander, &own->bystanders, struct bystander) {
        struct bystander now = *bystander;
        struct jg_stat stat;
        now.clock_us = jg_clock_us(now.clock);
        if (now.clock_us != bystander->clock_us && jg_read_stat(now.pid, &stat, &own->text) == 0)
            now.children_faults = stat.children.of[JG_COUNT_MINOR_FAULTS];
        have_acted |= !jg_known(now.clock_us) ||
                      now.clock_us - bystander->clock_us > NOTABLE_CPU_US ||
                      now.children_faults != bystander->children_faults;
        if (jg_known(now.clock_us))
            JG_ITEMS(&own->bystanders, struct bystander)[kept++] = now;
    }
    own->bystanders.size = kept * sizeof(struct bystander);
    return have_acted;
}

static int64_t read_kib(struct jg_own_cgroup *own, int fd)
{
    jg_read_piece(fd, &own->text);
    const char *text = jg_buffer_text(&own->text);
    return jg_clamp(jg_take_integer(&text), 0, INT64_C(1) << 50) / JG_KIB;
}

static struct jg_group_reading read_counts(struct jg_own_cgroup *own)
{
    struct jg_group_reading reading = {.peak = read_kib(own, own->peak_fd)};
    reading.usage = read_kib(own, own->usage_fd);
    jg_read_piece(own->own_statm_fd, &own->text);
    int64_t own_kib = jg_parse_statm(jg_buffer_text(&own->text));
    if (own->logger_statm_fd >= 0 && jg_read_piece(own->logger_statm_fd, &own->text) >= 0)
        own_kib += jg_or(jg_parse_statm(jg_buffer_text(&own->text)), 0);
    jg_read_piece(own->stat_fd, &own->text);
    struct jg_cgroup_memory memory =
        jg_parse_memory_stat(jg_buffer_text(&own->text), own->group.version);
    if (!jg_known(memory.anonymous) || !jg_known(memory.shared))
        return (struct jg_group_reading){0};
    reading.is_known = true;
    reading.swap = jg_known(memory.swap) ? memory.swap / JG_KIB : read_kib(own, own->swap_fd);
    reading.shared = memory.shared / JG_KIB;
    reading.lazy = memory.lazy / JG_KIB;
    reading.held = memory.anonymous / JG_KIB + reading.shared - reading.lazy - own_kib;
    return reading;
}

static void open_counts(struct jg_own_cgroup *own, pid_t logger)
{
    own->usage_fd = jg_cgroup_open(&own->group, "memory.usage_in_bytes", "memory.current");
    own->peak_fd = jg_cgroup_open(&own->group, "memory.max_usage_in_bytes", "memory.peak");
    own->swap_fd = jg_cgroup_open(&own->group, NULL, "memory.swap.current");
    own->own_statm_fd = jg_open("%s/proc/self/statm", jg_process_root());
    if (logger > 0)
        own->logger_statm_fd = jg_open("%s/proc/%d/statm", jg_process_root(), logger);
}

static bool has_hardly_moved(const struct jg_group_reading *before,
                             const struct jg_group_reading *now)
{
    return jg_distance(now->held, before->held) < JG_KIB &&
           now->peak - before->peak < STARTING_KIB && now->swap == before->swap;
}

struct jg_group_reading jg_own_cgroup_read(struct jg_own_cgroup *own, struct jg_members *members,
                                           int64_t now_us, bool has_ended_alone)
{
    if (own->stat_fd < 0 || (own->is_shared && now_us < own->list_at_us))
        return (struct jg_group_reading){0};
    if (own->readings++ == 0)
        open_counts(own, members->target->logger_pid);
    bool is_quiet = !bystanders_have_acted(own);
    struct jg_group_reading reading = read_counts(own);
    /* The first reading only tells what was there, so that a brief command pays for no more. */
    if (own->readings == 1)
        return own->first = reading;
    /* Nor does it pay to learn who else is there, if the group has nothing to tell of it. */
    if (own->readings == 2 && has_ended_alone && has_hardly_moved(&own->first, &reading))
        return (struct jg_group_reading){0};
    if (now_us >= own->list_at_us || !is_quiet ||
        jg_distance(reading.held, own->listed_held_kib) >
            jg_max(reading.held / LISTED_PARTS, JG_KIB)) {
        bool is_first = own->list_at_us == 0, is_new = is_first || own->is_shared;
        is_quiet &= !check_members(own, members) || (is_first && !own->has_helper);
        own->is_shared = own->is_shared || (is_new && may_hide_others(own, members, &reading));
        own->list_at_us = now_us + LIST_EVERY_US;
        own->listed_held_kib = reading.held;
    }
    reading.is_own = is_quiet;
    return own->is_shared ? (struct jg_group_reading){0} : reading;
}
