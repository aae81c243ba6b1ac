#include "collect/limits/processes.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

/* A process that only computes is read as its age doubles, and then this often. */
#define LONGEST_PAUSE_US (4 * JG_SECOND)

enum {
    MOST_RECORDS = 48,
    /* A leak fills so few descriptors between two samples, so probes count them too. */
    FEW_FILES = 256,
    /* Where the kernel does not tell their number, listing them takes a microsecond each. */
    MOST_LISTED_FILES = 4096,
};

struct process {
    pid_t pid;
    int64_t start_ticks;
    int64_t found_us, read_us, read_clock_us;
    bool has_limits, is_fork, is_exit_watched;
    bool owes_look; /* it has run since its descriptors were looked at */
    struct jg_ulimits limits;
    struct jg_climb climbs[JG_OPEN_FILES + 1];
    struct jg_jvm jvm;
    char name[16];
};

/* With each SIGXCPU the kernel raises the soft limit by a second. */
static void take_limits(struct process *process, struct jg_ulimits limits, int64_t now_us)
{
    int64_t before_us = process->has_limits ? process->limits.of[JG_PROCESS_CPU_TIME] : JG_UNKNOWN;
    if (jg_known(before_us) && limits.of[JG_PROCESS_CPU_TIME] > before_us &&
        limits.counted_cpu_us > before_us - before_us / 10)
        limits.of[JG_PROCESS_CPU_TIME] = before_us;
    process->limits = limits;
    process->has_limits = true;
    if (jg_known(limits.counted_cpu_us))
        jg_climb_take(&process->climbs[JG_PROCESS_CPU_TIME], limits.counted_cpu_us, now_us);
}

static bool has_descriptor(pid_t pid, int64_t number)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%lld", pid, (long long)number);
    return lstat(path, &(struct stat){0}) == 0;
}

/* From Linux 6.2 the folder's size is their number. Before, the first gap is found by halving: the
 * kernel always hands out the lowest free one. */
static int64_t count_descriptors(pid_t pid, int64_t limit)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    struct stat folder;
    if (stat(path, &folder) == 0 && folder.st_size > 0)
        return folder.st_size;
    int64_t count = 0;
    if (limit <= MOST_LISTED_FILES) {
        JG_AUTO_FOLDER listing = jg_open_folder("%s", path);
        while (jg_next_name(listing))
            count++;
        return count;
    }
    for (int64_t high = limit; count < high;) {
        int64_t middle = count + (high - count) / 2;
        if (has_descriptor(pid, middle))
            count = middle + 1;
        else
            high = middle;
    }
    return count;
}

static void follow_descriptors(struct process *process, const struct jg_frame *frame)
{
    int64_t limit = process->limits.of[JG_OPEN_FILES];
    struct jg_climb *climb = &process->climbs[JG_OPEN_FILES];
    bool is_followed = climb->has_reading || limit <= FEW_FILES;
    process->owes_look = frame->is_probe && !is_followed;
    if (jg_known(limit) && !process->owes_look &&
        (is_followed || has_descriptor(process->pid, limit / 8)))
        jg_climb_take(climb, count_descriptors(process->pid, limit), frame->time_us);
}

/* The kernel keeps the peak of the address space. That of its data is taken to fall with it. */
static void follow_memory(struct jg_process_limits *limits, struct process *process,
                          const struct jg_member *member, int64_t now_us)
{
    const struct jg_memory *memory = &member->memory;
    if (memory->virtual_peak <= 0)
        return;
    struct jg_climb *space = &process->climbs[JG_ADDRESS_SPACE];
    int64_t peak_before = space->peak;
    jg_climb_take(space, memory->virtual_size * JG_KIB, now_us);
    if (memory->virtual_peak * JG_KIB > space->peak) {
        jg_climb_take(space, memory->virtual_peak * JG_KIB, now_us);
        space->is_at_peak = false;
    }
    if (!jg_known(process->limits.of[JG_DATA_SIZE]) ||
        jg_read_path(&limits->text, "/proc/%d/status", member->reading_pid) < 0)
        return;
    int64_t kib = jg_keyed_number(limits->text.data, "VmData:");
    struct jg_climb *data = &process->climbs[JG_DATA_SIZE];
    int64_t freed_kib = data->has_reading && space->peak > peak_before
                            ? memory->virtual_peak - memory->virtual_size
                            : 0;
    if (jg_known(kib))
        jg_climb_take(data, jg_min((kib + freed_kib) * JG_KIB, process->limits.of[JG_DATA_SIZE]),
                      now_us);
}

static void note_shared_limits(struct jg_process_limits *limits, const struct process *process)
{
    limits->file_size_limit = jg_or(process->limits.of[JG_FILE_SIZE], limits->file_size_limit);
    int64_t tasks = process->limits.of[JG_USER_TASKS];
    if (!jg_known(tasks) || (limits->tasks.pid && tasks >= limits->tasks.limit))
        return;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", process->pid);
    struct stat folder;
    /* The limit does not hold for root. */
    if (stat(path, &folder) < 0 || folder.st_uid == 0)
        return;
    limits->tasks.pid = process->pid;
    limits->tasks.limit = tasks;
    limits->tasks.hard_limit = process->limits.hard[JG_USER_TASKS];
    limits->tasks_user = folder.st_uid;
}

static void read_process(struct jg_process_limits *limits, struct process *process,
                         const struct jg_member *member, const struct jg_frame *frame)
{
    process->read_us = frame->time_us;
    process->read_clock_us = member->clock_us;
    if (member->fresh) {
        process->found_us = frame->time_us;
        memset(process->climbs, 0, sizeof process->climbs);
        process->is_fork = member->stat.forked;
    }
    jg_text_copy(process->name, sizeof process->name, member->stat.name);
    bool is_timed = process->has_limits && jg_known(process->limits.counted_cpu_us);
    struct jg_ulimits now;
    if ((!frame->is_probe || !member->only_ran || is_timed) && jg_ulimits_read(member->pid, &now)) {
        take_limits(process, now, frame->time_us);
        note_shared_limits(limits, process);
    }
    process->owes_look = false;
    if (!jg_member_is_alive(member))
        return;
    if (jg_text_starts(member->stat.name, "java"))
        jg_java_follow(&limits->java, &process->jvm, member->pid, frame->time_us);
    if (!process->has_limits)
        return;
    follow_memory(limits, process, member, frame->time_us);
    follow_descriptors(process, frame);
    for (int i = 0; i <= JG_OPEN_FILES; i++)
        limits->wanted_gap_us = jg_min(
            limits->wanted_gap_us,
            jg_climb_wanted_gap_us(&process->climbs[i], process->limits.of[i], frame->time_us));
}

static bool is_far(const struct jg_limit_record *record)
{
    return !jg_known(record->signal) && record->used < record->limit / 2;
}

/* A failure can take down hundreds of other processes, which must not push out its record. */
static void keep(struct jg_buffer *records, const struct jg_limit_record *record)
{
    struct jg_limit_record *all = JG_ITEMS(records, struct jg_limit_record);
    if (JG_ITEM_COUNT(records, struct jg_limit_record) == MOST_RECORDS) {
        size_t far = 0;
        while (far < MOST_RECORDS && !is_far(&all[far]))
            far++;
        jg_buffer_remove(records, &all[far % MOST_RECORDS], sizeof *all);
    }
    jg_buffer_add(records, record, sizeof *record);
}

/* How it ended. With no `ended_us` it has not. */
struct ending {
    int64_t ended_us, signal;
    bool has_succeeded;
};

static void conclude(struct jg_process_limits *limits, struct process *process,
                     struct ending ending, int64_t now_us)
{
    bool is_command = process->pid == jg_tree_members(limits->tree)->target->main_pid;
    jg_java_conclude(&limits->java, &process->jvm, process->pid,
                     ending.has_succeeded ? JG_UNKNOWN : ending.ended_us);
    for (enum jg_system_limit i = 0; process->has_limits && i <= JG_OPEN_FILES; i++) {
        /* Every process has a limit on open files, and most have the command's. */
        if (!jg_known(process->limits.of[i]) ||
            (i == JG_OPEN_FILES && !is_command && !process->climbs[i].has_reading))
            continue;
        struct jg_limit_record record;
        jg_climb_describe(&process->climbs[i], i, process->limits.of[i],
                          jg_or(ending.ended_us, now_us), &record);
        record.hard_limit = process->limits.hard[i];
        record.pid = process->pid;
        record.ended_us = ending.ended_us;
        record.signal = ending.signal;
        record.has_succeeded = ending.has_succeeded && !process->is_fork ? 1 : JG_UNKNOWN;
        jg_text_copy(record.process, sizeof record.process, process->name);
        keep(&limits->records, &record);
    }
}

static struct ending find_ending(const struct jg_process_limits *limits,
                                 const struct process *process, int64_t now_us)
{
    const struct jg_exits *exits = jg_tree_exits(limits->tree);
    for (int i = exits->count; i-- > 0;) {
        if (exits->deaths[i].pid == process->pid)
            return (struct ending){exits->deaths[i].time_us, exits->deaths[i].signal, false};
    }
    return (struct ending){now_us, JG_UNKNOWN,
                           exits->kernel_keeps_statuses && process->is_exit_watched};
}

static bool is_member(const struct process *process, const struct jg_member *member)
{
    return process->pid == member->pid && process->start_ticks == member->stat.start_ticks;
}

/* Members are only ever appended, so one pass finds those that have gone. The command stays, as the
 * first, until the watcher has told of its end. */
static size_t drop_ended(struct jg_process_limits *limits, int64_t now_us)
{
    const struct jg_members *members = jg_tree_members(limits->tree);
    struct process *all = JG_ITEMS(&limits->followed, struct process);
    size_t count = JG_ITEM_COUNT(&limits->followed, struct process), kept = 0, next = 0;
    for (size_t i = 0; i < count; i++) {
        if (next < members->count && is_member(&all[i], members->all[next])) {
            next++;
        } else if (i > 0 || all[i].pid != members->target->main_pid) {
            conclude(limits, &all[i], find_ending(limits, &all[i], now_us), now_us);
            continue;
        }
        if (kept++ != i)
            all[kept - 1] = all[i];
    }
    limits->followed.size = kept * sizeof *all;
    return next;
}

/* Reading the limits of one that is busy would cost half as much again as all else. One that has
 * not run is no nearer to them. */
static bool can_wait(const struct process *process, const struct jg_member *member, int64_t now_us)
{
    bool has_slept = member->clock_us == process->read_clock_us && member->stat.state == 'S' &&
                     !process->owes_look;
    return member->only_ran && !member->fresh && process->has_limits &&
           !jg_known(process->limits.counted_cpu_us) &&
           !process->climbs[JG_OPEN_FILES].has_reading &&
           (has_slept || now_us - process->read_us <
                             jg_min(process->read_us - process->found_us, LONGEST_PAUSE_US));
}

void jg_process_limits_update(struct jg_process_limits *limits, const struct jg_frame *frame)
{
    struct jg_members *members = jg_tree_members(limits->tree);
    size_t known = drop_ended(limits, frame->time_us);
    size_t first = JG_ITEM_COUNT(&limits->followed, struct process) - known;
    limits->wanted_gap_us = INT64_MAX;
    bool has_begun = frame->time_us > 0 || members->target->attached;
    for (size_t i = 0; i < members->count; i++) {
        const struct jg_member *member = members->all[i];
        if (i >= known &&
            !jg_buffer_push(
                &limits->followed,
                &(struct process){.pid = member->pid, .start_ticks = member->stat.start_ticks},
                sizeof(struct process)))
            return;
        struct process *process = &JG_ITEMS(&limits->followed, struct process)[first + i];
        process->is_exit_watched = member->fds[JG_EXIT_PIDFD] >= 0;
        bool is_due = member->touched || (process->owes_look && !frame->is_probe);
        if (has_begun && is_due && !member->gone && !member->is_ours &&
            !can_wait(process, member, frame->time_us))
            read_process(limits, process, member, frame);
    }
}

/* Its zombie showed its last limits and CPU time, and the wait its largest size. */
static struct ending take_reaped(struct jg_process_limits *limits, struct process *process,
                                 const struct jg_reaped *reaped, int64_t now_us)
{
    if (reaped->has_limits) {
        process->climbs[JG_PROCESS_CPU_TIME] = (struct jg_climb){0};
        take_limits(process, reaped->limits, now_us);
        limits->file_size_limit = jg_or(reaped->limits.of[JG_FILE_SIZE], limits->file_size_limit);
    }
    if (reaped->name[0])
        jg_text_copy(process->name, sizeof process->name, reaped->name);
    bool had_children =
        reaped->whole.of[JG_COUNT_MINOR_FAULTS] > reaped->own.of[JG_COUNT_MINOR_FAULTS];
    struct jg_climb *space = &process->climbs[JG_ADDRESS_SPACE];
    if (!had_children && reaped->largest_resident_kib * JG_KIB > space->peak &&
        reaped->whole.of[JG_COUNT_MINOR_FAULTS] == reaped->total.of[JG_COUNT_MINOR_FAULTS])
        jg_climb_take(space, reaped->largest_resident_kib * JG_KIB, now_us);
    int status = reaped->wait_status;
    return (struct ending){now_us, WIFSIGNALED(status) ? WTERMSIG(status) : JG_UNKNOWN,
                           status == 0};
}

void jg_process_limits_finish(struct jg_process_limits *limits, const struct jg_reaped *reaped,
                              int64_t now_us)
{
    const struct jg_members *members = jg_tree_members(limits->tree);
    /* The command comes last, so that its records are kept. */
    for (size_t i = JG_ITEM_COUNT(&limits->followed, struct process); i-- > 0;) {
        struct process *process = &JG_ITEMS(&limits->followed, struct process)[i];
        const struct jg_member *member = jg_members_find(members, process->pid);
        struct ending ending = {JG_UNKNOWN, JG_UNKNOWN, false};
        if (reaped && reaped->pid == process->pid)
            ending = take_reaped(limits, process, reaped, now_us);
        else if (!member || !jg_member_is_alive(member))
            ending = find_ending(limits, process, now_us);
        conclude(limits, process, ending, now_us);
    }
    jg_buffer_clear(&limits->followed);
}

void jg_process_limits_free(struct jg_process_limits *limits)
{
    JG_EACH_ITEM (process, &limits->followed, struct process)
        jg_java_conclude(&limits->java, &process->jvm, process->pid, JG_UNKNOWN);
    jg_buffer_free(&limits->followed);
    jg_buffer_free(&limits->records);
    jg_buffer_free(&limits->java.records);
    jg_buffer_free(&limits->text);
}
