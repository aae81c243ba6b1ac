#include "collect/memory/counters.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* Too little to fill or free more than a MiB or so. */
    BRIEF_RUN_US = 300,
    FEW_BYTES = 256 << 10,
    /* A process with threads is running if it used this part of a core in the gap. */
    RUNNING_PARTS = 4,
};

/* Between vfork and exec a child has no pages of its own. Seccomp may keep us from asking; then the
 * parent's state tells, since it waits for the exec. */
static bool borrows_address_space(const struct jg_member *parent, const struct jg_member *child)
{
    long order = syscall(SYS_kcmp, parent->pid, child->pid, KCMP_VM, 0, 0);
    return order == 0 || (order < 0 && errno != ESRCH && parent->stat.state == 'D' &&
                          parent->memory.anonymous == child->memory.anonymous);
}

/* The parent, unless that has ended or called exec. A relative is known by its stack, which does
 * not show once the first thread has ended. */
static const struct jg_member *find_origin(const struct jg_members *members,
                                           const struct jg_member *child)
{
    int64_t stack = child->stat.stack_address;
    const struct jg_member *parent = jg_members_find(members, child->stat.parent);
    if (parent && parent->space.id &&
        (!stack || parent->stat.stack_address == stack || parent->stat.state == 'Z'))
        return parent;
    JG_EACH_MEMBER (member, members) {
        if (stack && member->space.id && member->stat.stack_address == stack)
            return member;
    }
    return NULL;
}

static struct jg_process_reading activity_of(struct jg_member *member, pid_t main_pid)
{
    struct jg_member_space *space = &member->space;
    const int64_t *own = member->stat.own.of;
    int64_t children_faults = member->stat.children.of[JG_COUNT_MINOR_FAULTS];
    struct jg_process_reading reading = {
        .id = space->id,
        .pid = member->pid,
        .is_fork = member->stat.forked,
        .is_main = member->pid == main_pid,
        .is_running = member->stat.state == 'R' || member->stat.state == 'D',
        .threads = member->stat.threads,
        .has_reaped = children_faults > space->children_faults,
        .faults = jg_clamp(member->new_faults + member->last_faults, 0, INT64_C(1) << 32),
        .cpu_us = jg_clamp(own[JG_COUNT_CPU_US] - space->cpu_us, 0, INT64_C(1) << 40),
        .system_us = jg_clamp(own[JG_COUNT_SYSTEM_US] - space->system_us, 0, INT64_C(1) << 40),
        .sleeps = jg_max(member->memory.sleeps - member->memory_before.sleeps, 0)};
    space->children_faults = children_faults;
    space->cpu_us = own[JG_COUNT_CPU_US];
    space->system_us = own[JG_COUNT_SYSTEM_US];
    return reading;
}

static void take_member(struct jg_counter_source *source, struct jg_members *members,
                        struct jg_member *member)
{
    struct jg_counters *counters = &source->counters;
    struct jg_member_space *space = &member->space;
    const struct jg_memory *memory = &member->memory;
    struct jg_process_reading reading = activity_of(member, members->target->main_pid);
    /* The state is that of its first thread. */
    reading.is_running |= reading.threads > 1 &&
                          reading.cpu_us > (counters->to_us - counters->from_us) / RUNNING_PARTS;
    bool has_memory = !member->gone && jg_memory_resident(memory) > 0;
    /* In the middle of exec only its high-water mark has changed. */
    bool is_replaced = member->fresh || memory->high_water < member->memory_before.high_water / 2;
    if (space->id && (!has_memory || is_replaced)) {
        /* After exec, the faults that the new program's size does not need were the old one's. */
        struct jg_process_reading last = reading;
        last.has_ended = true;
        last.faults =
            jg_max(reading.faults - (has_memory ? memory->anonymous / counters->page_kib : 0), 0);
        /* If that has ended too, they were those of a program that no reading saw. */
        last.faults = member->fresh && !has_memory ? 0 : last.faults;
        jg_buffer_add(&counters->processes, &last, sizeof last);
        reading.faults -= last.faults;
        reading.replaces = space->last_id = space->id;
        space->id = 0;
    }
    if (!has_memory) {
        /* It is a zombie, or was first found on its way out. */
        counters->hidden_faults += reading.faults;
        counters->hidden_system_us += reading.faults > 0 ? reading.cpu_us : 0;
        return;
    }
    if (!space->id) {
        const struct jg_member *origin = member->stat.forked ? find_origin(members, member) : NULL;
        if (origin && borrows_address_space(origin, member))
            return;
        reading.origin = origin ? origin->space.id : 0;
        space->machine_lazy_kib = origin ? origin->space.machine_lazy_kib : 0;
        reading.id = space->id = ++source->last_id;
    }
    reading.anonymous = memory->anonymous;
    reading.shared = memory->shared;
    reading.huge = memory->huge;
    reading.files = memory->files;
    reading.swap = memory->swap;
    reading.high_water = memory->high_water;
    reading.virtual_size = memory->virtual_size;
    reading.virtual_peak = memory->virtual_peak;
    jg_buffer_add(&counters->processes, &reading, sizeof reading);
}

static int64_t kib_since(const struct jg_usage *before, const struct jg_usage *now, int count)
{
    return jg_min(now->of[count] / JG_KIB - before->of[count] / JG_KIB, INT64_C(1) << 38);
}

enum jg_change jg_counters_compare(const struct jg_counter_source *source,
                                   const struct jg_members *members, const struct jg_ledger *ledger)
{
    const int64_t *before = source->used.of, *now = ledger->tree.of;
    if (now[JG_COUNT_MINOR_FAULTS] != before[JG_COUNT_MINOR_FAULTS] ||
        now[JG_COUNT_MAJOR_FAULTS] != before[JG_COUNT_MAJOR_FAULTS] ||
        now[JG_COUNT_SYSTEM_US] != before[JG_COUNT_SYSTEM_US] ||
        now[JG_COUNT_IO_WRITTEN] - before[JG_COUNT_IO_WRITTEN] > FEW_BYTES)
        return JG_ANY_CHANGE;
    int64_t longest_run_us = 0;
    JG_EACH_MEMBER (member, members) {
        if (!member->touched && !member->gone)
            continue;
        int64_t run_us = member->stat.own.of[JG_COUNT_CPU_US] - member->space.cpu_us;
        if (member->gone || member->fresh || (run_us > BRIEF_RUN_US && member->stat.state != 'R') ||
            memcmp(&member->memory, &member->memory_before, offsetof(struct jg_memory, sleeps)) !=
                0)
            return JG_ANY_CHANGE;
        longest_run_us = jg_max(longest_run_us, run_us);
    }
    return longest_run_us > BRIEF_RUN_US ? JG_NO_NEW_MEMORY : JG_NO_CHANGE;
}

void jg_counters_gather(struct jg_counter_source *source, struct jg_members *members,
                        const struct jg_ledger *ledger)
{
    struct jg_counters *counters = &source->counters;
    counters->page_kib = jg_page_kib();
    counters->hidden_faults = jg_min(ledger->hidden_faults, INT64_C(1) << 32);
    counters->hidden_system_us = jg_min(ledger->hidden_system_us, INT64_C(1) << 40);
    counters->written = kib_since(&source->used, &ledger->tree, JG_COUNT_IO_WRITTEN);
    counters->read = kib_since(&source->used, &ledger->tree, JG_COUNT_IO_READ);
    counters->disk_written = kib_since(&source->used, &ledger->tree, JG_COUNT_DISK_WRITTEN);
    counters->disk_read = kib_since(&source->used, &ledger->tree, JG_COUNT_DISK_READ);
    source->used = ledger->tree;
    jg_buffer_clear(&counters->processes);
    JG_EACH_MEMBER (member, members) {
        /* It may have run before a reading that was skipped. */
        if (member->touched || member->gone ||
            member->stat.own.of[JG_COUNT_CPU_US] > member->space.cpu_us)
            take_member(source, members, member);
    }
}
