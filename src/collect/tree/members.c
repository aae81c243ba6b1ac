#include "collect/tree/members.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/files.h"

#define LONGEST_SCHEDULER_TICK_US (10 * JG_MILLISECOND)

enum {
    /* A sleeping process cannot grow, but the kernel may reclaim or swap its pages. */
    TICKS_PER_REFRESH = 128,
    RESERVED_FDS = 64,
    /* Each held file pins a page of kernel memory, which counts against the job's limit. */
    MOST_HELD_FDS = 16384,
};

static const char *const file_names[] = {"stat", "status", "io"};

void jg_members_init(struct jg_members *members, const struct jg_target *target)
{
    members->target = target;
    int64_t limit = jg_raise_descriptor_limit();
    members->spare_fds = limit > MOST_HELD_FDS ? MOST_HELD_FDS : limit - RESERVED_FDS;
    JG_AUTO_CLOSE own_io = jg_open("%s/proc/self/io", jg_process_root());
    members->has_io = own_io >= 0;
}

void jg_members_free(struct jg_members *members)
{
    JG_EACH_MEMBER (member, members)
        member->gone = true;
    jg_members_sweep(members);
    free(members->all);
    jg_buffer_free(&members->text);
}

/* The newest comes first in its bucket, should an id be used again. */
struct jg_member *jg_members_find_even_if_gone(const struct jg_members *members, pid_t pid)
{
    struct jg_member *member = members->buckets[(unsigned)pid % JG_MEMBER_BUCKETS];
    while (member && member->pid != pid)
        member = member->next_in_bucket;
    return member;
}

struct jg_member *jg_members_find(const struct jg_members *members, pid_t pid)
{
    struct jg_member *member = jg_members_find_even_if_gone(members, pid);
    return member && !member->gone ? member : NULL;
}

/* Holds the descriptor for next time while there are some to spare. */
static int read_file(struct jg_members *members, struct jg_member *member, enum jg_member_file file)
{
    if (member->fds[file] >= 0)
        return jg_read_piece(member->fds[file], &members->text);
    int fd = jg_open("%s/proc/%d/%s", jg_process_root(), member->pid, file_names[file]);
    int status = jg_read_piece(fd, &members->text);
    if (status == 0 && members->spare_fds > 0) {
        member->fds[file] = fd;
        members->spare_fds--;
    } else {
        jg_close(&fd);
    }
    return status;
}

DIR *jg_member_open_threads(const struct jg_member *member)
{
    return jg_open_folder("%s/proc/%d/task", jg_process_root(), member->pid);
}

/* Reads a file of the next thread that has it, and returns that thread's id; or 0. */
static pid_t read_next_thread(struct jg_members *members, const struct jg_member *member,
                              DIR *threads, const char *file)
{
    for (const char *name; (name = jg_next_name(threads));) {
        if (jg_read_path(&members->text, "%s/proc/%d/task/%s/%s", jg_process_root(), member->pid,
                         name, file) == 0)
            return (pid_t)strtol(name, NULL, 10);
    }
    return 0;
}

struct jg_usage jg_member_thread_io(struct jg_members *members, const struct jg_member *member)
{
    struct jg_usage total = {0};
    JG_AUTO_FOLDER threads = jg_member_open_threads(member);
    while (read_next_thread(members, member, threads, "io")) {
        struct jg_usage one = {0};
        jg_parse_io(members->text.data, &one);
        jg_usage_add(&total, &one);
    }
    return total;
}

int64_t jg_member_thread_sleeps(struct jg_members *members, const struct jg_member *member)
{
    int64_t sleeps = 0;
    JG_AUTO_FOLDER threads = jg_member_open_threads(member);
    for (struct jg_memory one; read_next_thread(members, member, threads, "status");)
        sleeps += jg_parse_status(members->text.data, &one) ? one.sleeps : 0;
    return sleeps;
}

struct jg_memory jg_member_read_memory(struct jg_members *members, struct jg_member *member)
{
    struct jg_memory memory = {0};
    if (read_file(members, member, JG_STATUS_FILE) == 0 &&
        jg_parse_status(members->text.data, &memory))
        return memory;
    /* After pthread_exit() in the first thread, only the others still show the address space. */
    JG_AUTO_FOLDER threads = member->stat.threads > 1 ? jg_member_open_threads(member) : NULL;
    for (pid_t thread; (thread = read_next_thread(members, member, threads, "status"));) {
        if (jg_parse_status(members->text.data, &memory)) {
            member->reading_pid = thread;
            break;
        }
    }
    return memory;
}

/* Without a page fault memory can only shrink, and stat shows that. */
static bool memory_may_have_changed(const struct jg_member *member, const struct jg_stat *before)
{
    const struct jg_stat *now = &member->stat;
    return member->fresh || member->stale || member->new_faults > 0 ||
           now->resident_pages != before->resident_pages ||
           now->virtual_bytes != before->virtual_bytes || now->threads != before->threads ||
           now->state == 'Z' ||
           now->children.of[JG_COUNT_MINOR_FAULTS] != before->children.of[JG_COUNT_MINOR_FAULTS];
}

static void note_growth(struct jg_member *member)
{
    int64_t grown =
        jg_memory_resident(&member->memory) - jg_memory_resident(&member->memory_before);
    if (grown > 0 && member->new_faults > 0)
        member->kib_per_fault = jg_max(grown / member->new_faults, jg_page_kib());
}

static void read_io(struct jg_members *members, struct jg_member *member)
{
    int status = members->has_io ? read_file(members, member, JG_IO_FILE) : -ENOENT;
    member->hides_io = status != 0;
    if (status == 0)
        jg_parse_io(members->text.data, &member->stat.own);
    else if (status == -EACCES && jg_memory_resident(&member->memory) > 0)
        members->target->note(
            members->target->context, "io",
            "A process hides its I/O from jobgauge (it is setuid, not dumpable or another user's), "
            "so its I/O is counted only after it has ended and its parent has waited for it.");
}

static int64_t fault_count(const struct jg_stat *stat)
{
    return stat->own.of[JG_COUNT_MINOR_FAULTS] + stat->own.of[JG_COUNT_MAJOR_FAULTS];
}

/* It stays a member, since a job may hang from it. */
static void leave_out(struct jg_members *members, struct jg_member *member)
{
    struct jg_member *parent = jg_members_find(members, member->stat.parent);
    if (parent && !parent->is_ours && strcmp(parent->stat.name, "jobgauge") == 0)
        parent->is_ours = parent->stale = true;
    member->is_ours = member->touched = true;
    member->stale = false;
    member->memory = (struct jg_memory){0};
    member->stat.own = (struct jg_usage){0};
    member->new_faults = 0;
}

static bool has_only_run(const struct jg_member *member, const struct jg_stat *before)
{
    const struct jg_stat *now = &member->stat;
    size_t counts = (JG_COUNTS - JG_COUNT_MINOR_FAULTS) * sizeof *now->own.of;
    return !member->fresh && now->state != 'Z' && now->threads == before->threads &&
           now->parent == before->parent &&
           jg_memory_resident(&member->memory) == jg_memory_resident(&member->memory_before) &&
           memcmp(&now->own.of[JG_COUNT_MINOR_FAULTS], &before->own.of[JG_COUNT_MINOR_FAULTS],
                  counts) == 0 &&
           memcmp(&now->children, &before->children, sizeof now->children) == 0;
}

void jg_member_read(struct jg_members *members, struct jg_member *member)
{
    struct jg_stat before = member->stat;
    member->only_ran = false;
    struct jg_stat stat;
    int status = read_file(members, member, JG_STAT_FILE);
    if (status == -EMFILE || status == -ENFILE || status == -ENOMEM)
        return;
    if (status < 0 || !jg_parse_stat(members->text.data, &stat) || stat.state == 'X' ||
        (member->stat.state && stat.start_ticks != member->stat.start_ticks)) {
        member->gone = true;
        return;
    }
    /* As when it is not dumpable, or has outlived its first thread. */
    if (stat.stack_address == 0)
        stat.stack_address = member->stat.stack_address;
    member->fresh |=
        stat.forked != member->stat.forked || stat.stack_address != member->stat.stack_address;
    member->new_faults += fault_count(&stat) - fault_count(&member->stat);
    for (int i = JG_FIRST_IO_COUNT; i < JG_COUNTS; i++)
        stat.own.of[i] = member->stat.own.of[i];
    stat.own.of[JG_COUNT_CPU_US] = jg_max(stat.own.of[JG_COUNT_CPU_US], member->clock_us);
    member->stat = stat;
    if (member->is_ours || jg_names_helper(stat.name)) {
        leave_out(members, member);
        return;
    }

    if (member->fresh) {
        member->memory_before = (struct jg_memory){.sleeps = member->memory_before.sleeps};
        member->reading_pid = member->pid;
    }
    if (memory_may_have_changed(member, &before))
        member->memory = jg_member_read_memory(members, member);
    note_growth(member);
    read_io(members, member);
    member->only_ran = has_only_run(member, &before);
    member->touched = true;
    member->stale = false;
}

enum jg_activity jg_members_read(struct jg_members *members, int64_t tick, int64_t gap_us)
{
    enum jg_activity activity = JG_SLEEPS;
    JG_EACH_MEMBER (member, members) {
        if (member->touched) {
            member->memory_before = member->memory;
            member->new_faults = 0;
            member->touched = member->fresh = false;
        }
        int64_t clock_us = jg_clock_us(member->clock);
        member->stale |= (tick + member->pid) % TICKS_PER_REFRESH == 0;
        /* The clock of a process on another CPU moves only at the scheduler's tick. */
        bool may_lag = member->stat.state == 'R' && gap_us < LONGEST_SCHEDULER_TICK_US;
        if (clock_us == member->clock_us && jg_known(clock_us) && !member->stale && !may_lag)
            continue;
        member->clock_us = clock_us;
        jg_member_read(members, member);
        activity =
            member->only_ran && activity != JG_MAY_HAVE_CHANGED ? JG_COMPUTES : JG_MAY_HAVE_CHANGED;
    }
    return activity;
}

static bool only_computes(struct jg_members *members, struct jg_member *member, int64_t clock_us)
{
    const struct jg_stat *before = &member->stat;
    struct jg_stat now;
    if (read_file(members, member, JG_STAT_FILE) < 0 || !jg_parse_stat(members->text.data, &now))
        return false;
    if (before->state == 'T' || now.state == 'T')
        return false;
    /* System time comes in ticks, so it tells nothing of a brief run. */
    bool has_run_long = (before->state == 'R' && now.state == 'R') ||
                        clock_us - member->clock_us > jg_ticks_to_us(2);
    return has_run_long && now.own.of[JG_COUNT_SYSTEM_US] == before->own.of[JG_COUNT_SYSTEM_US] &&
           fault_count(&now) == fault_count(before) &&
           now.resident_pages == before->resident_pages &&
           now.children.of[JG_COUNT_MINOR_FAULTS] == before->children.of[JG_COUNT_MINOR_FAULTS];
}

enum jg_activity jg_members_activity(struct jg_members *members)
{
    enum jg_activity activity = JG_SLEEPS;
    JG_EACH_MEMBER (member, members) {
        int64_t clock_us = jg_clock_us(member->clock);
        if (!member->stale && clock_us == member->clock_us)
            continue;
        if (member->stale || !jg_known(clock_us) || !only_computes(members, member, clock_us))
            return JG_MAY_HAVE_CHANGED;
        activity = JG_COMPUTES;
    }
    return activity;
}

struct jg_member *jg_members_add(struct jg_members *members, pid_t pid)
{
    clockid_t clock;
    if (clock_getcpuclockid(pid, &clock) != 0)
        return NULL;
    if (members->count == members->capacity) {
        size_t capacity = members->capacity * 2 + 16;
        struct jg_member **all = reallocarray(members->all, capacity, sizeof(struct jg_member *));
        if (!all)
            return NULL;
        members->all = all;
        members->capacity = capacity;
    }
    struct jg_member *member = malloc(sizeof *member);
    if (!member)
        return NULL;
    struct jg_member **bucket = &members->buckets[(unsigned)pid % JG_MEMBER_BUCKETS];
    *member = (struct jg_member){.pid = pid,
                                 .clock = clock,
                                 .clock_us = jg_clock_us(clock),
                                 .fresh = true,
                                 .kib_per_fault = jg_page_kib(),
                                 .fds = {-1, -1, -1, -1, -1},
                                 .next_in_bucket = *bucket};
    *bucket = member;
    members->all[members->count++] = member;
    jg_member_read(members, member);
    return member->gone ? NULL : member;
}

static void free_member(struct jg_members *members, struct jg_member *member)
{
    struct jg_member **link = &members->buckets[(unsigned)member->pid % JG_MEMBER_BUCKETS];
    while (*link != member)
        link = &(*link)->next_in_bucket;
    *link = member->next_in_bucket;
    for (int file = 0; file < JG_MEMBER_FILES; file++) {
        members->spare_fds += member->fds[file] >= 0;
        jg_close(&member->fds[file]);
    }
    if (member->wakeups.has_timer)
        timer_delete(member->wakeups.timer);
    free(member);
}

void jg_members_sweep(struct jg_members *members)
{
    size_t kept = 0;
    for (size_t i = 0; i < members->count; i++) {
        if (members->all[i]->gone)
            free_member(members, members->all[i]);
        else
            members->all[kept++] = members->all[i];
    }
    members->count = kept;
}

bool jg_member_is_of_job(const struct jg_members *members, const struct jg_member *member)
{
    if (member->is_ours)
        return false;
    if (!member->stat.forked || strcmp(member->stat.name, "jobgauge") != 0)
        return true;
    const struct jg_member *parent = jg_members_find(members, member->stat.parent);
    return !parent || strcmp(parent->stat.name, "jobgauge") != 0;
}
