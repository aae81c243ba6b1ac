#include "collect/procfs.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"

/* Numbered as in proc(5). */
enum stat_field {
    STATE = 3,
    PARENT = 4,
    GROUP = 5,
    FLAGS = 9,
    MINOR_FAULTS = 10,
    CHILD_MINOR_FAULTS = 11,
    MAJOR_FAULTS = 12,
    CHILD_MAJOR_FAULTS = 13,
    USER_TICKS = 14,
    CHILD_USER_TICKS = 16,
    THREADS = 20,
    START_TICKS = 22,
    VIRTUAL_BYTES = 23,
    RESIDENT_PAGES = 24,
    STACK_ADDRESS = 28,
    PENDING_SIGNALS = 31,
    IGNORED_SIGNALS = 33,
    WAIT_STATUS = 52,
};

enum {
    PF_EXITING = 0x4,
    PF_FORKNOEXEC = 0x40,
};

/* Beyond any real process, and so low that a sandbox's made-up figures cannot overflow a sum. */
#define MOST_KIB (INT64_C(1) << 38)
#define MOST_EVENTS (INT64_C(1) << 46)
#define MOST_IO_BYTES (INT64_C(1) << 56)

static int64_t amount(const char *text, const char *key, int64_t most)
{
    return jg_clamp(jg_keyed_number(text, key), 0, most);
}

int64_t jg_page_kib(void)
{
    return getpagesize() / JG_KIB;
}

int64_t jg_host_cpus(void)
{
    static _Atomic int64_t count;
    if (count == 0)
        count = sysconf(_SC_NPROCESSORS_ONLN);
    return count;
}

int64_t jg_ticks_to_us(int64_t ticks)
{
    static _Atomic int64_t tick_us;
    if (tick_us == 0)
        tick_us = JG_SECOND / sysconf(_SC_CLK_TCK);
    return jg_min(ticks, INT64_C(1) << 40) * tick_us;
}

void jg_usage_add(struct jg_usage *total, const struct jg_usage *more)
{
    for (int i = 0; i < JG_COUNTS; i++)
        total->of[i] += more->of[i];
}

/* System time is the field after user time. */
static struct jg_usage usage_from(const int64_t *fields, int user, int minor, int major)
{
    int64_t system_us = jg_ticks_to_us(fields[user + 1]);
    return (struct jg_usage){{
        [JG_COUNT_CPU_US] = jg_ticks_to_us(fields[user]) + system_us,
        [JG_COUNT_SYSTEM_US] = system_us,
        [JG_COUNT_MINOR_FAULTS] = jg_min(fields[minor], MOST_EVENTS),
        [JG_COUNT_MAJOR_FAULTS] = jg_min(fields[major], MOST_EVENTS),
    }};
}

bool jg_parse_stat(const char *text, struct jg_stat *stat)
{
    /* The name is not escaped, so only the last parenthesis is sure to be its end. */
    const char *name = strchr(text, '(');
    const char *at = strrchr(text, ')');
    if (!name || !at || at < name || at[1] != ' ' || !at[2])
        return false;
    size_t length = (size_t)jg_min(at - name - 1, JG_NAME_BYTES - 1);
    char state = at[2];

    int64_t fields[WAIT_STATUS + 1] = {0};
    int field = STATE + 1;
    for (at += 3; field <= WAIT_STATUS && *at == ' '; field++) {
        at++;
        fields[field] = jg_or(jg_take_integer(&at), 0); /* no field that we use is negative */
        while (*at && *at != ' ')
            at++;
    }
    if (field <= START_TICKS)
        return false;

    *stat = (struct jg_stat){
        .state = state,
        .forked = fields[FLAGS] & PF_FORKNOEXEC,
        .ignores_children = fields[IGNORED_SIGNALS] >> (SIGCHLD - 1) & 1,
        .is_killed = fields[PENDING_SIGNALS] >> (SIGKILL - 1) & 1,
        .is_exiting = fields[FLAGS] & PF_EXITING,
        .parent = (pid_t)fields[PARENT],
        .group = (pid_t)fields[GROUP],
        .threads = jg_min(fields[THREADS], INT32_MAX),
        .start_ticks = fields[START_TICKS],
        .virtual_bytes = fields[VIRTUAL_BYTES],
        .resident_pages = fields[RESIDENT_PAGES],
        .stack_address = fields[STACK_ADDRESS],
        .wait_status = fields[WAIT_STATUS],
        .own = usage_from(fields, USER_TICKS, MINOR_FAULTS, MAJOR_FAULTS),
        .children = usage_from(fields, CHILD_USER_TICKS, CHILD_MINOR_FAULTS, CHILD_MAJOR_FAULTS),
    };
    memcpy(stat->name, name + 1, length);
    return true;
}

bool jg_parse_status(const char *text, struct jg_memory *memory)
{
    const char *lines = strstr(text, "\nVm");
    if (!lines)
        return false;
    /* Before Linux 4.5, and in gVisor, the resident size comes without its parts. */
    int64_t anonymous = jg_keyed_number(lines, "RssAnon:");
    *memory = (struct jg_memory){
        .anonymous =
            jg_known(anonymous) ? jg_min(anonymous, MOST_KIB) : amount(lines, "VmRSS:", MOST_KIB),
        .files = amount(lines, "RssFile:", MOST_KIB),
        .shared = amount(lines, "RssShmem:", MOST_KIB),
        .swap = amount(lines, "VmSwap:", MOST_KIB),
        .high_water = amount(lines, "VmHWM:", MOST_KIB),
        .huge = amount(lines, "HugetlbPages:", MOST_KIB),
        .virtual_size = amount(lines, "VmSize:", MOST_KIB),
        .virtual_peak = amount(lines, "VmPeak:", MOST_KIB),
        .sleeps = amount(lines, "voluntary_ctxt_switches:", MOST_EVENTS),
    };
    return true;
}

int64_t jg_parse_statm(const char *text)
{
    int64_t pages[3]; /* in all, resident, and of those in files or shared */
    for (size_t i = 0; i < JG_COUNT(pages); i++)
        pages[i] = jg_clamp(jg_take_integer(&text), 0, MOST_KIB / jg_page_kib());
    return (pages[1] - pages[2]) * jg_page_kib();
}

bool jg_parse_io(const char *text, struct jg_usage *usage)
{
    int64_t read = jg_keyed_number(text, "rchar:");
    if (!jg_known(read))
        return false;
    usage->of[JG_COUNT_IO_READ] = jg_min(read, MOST_IO_BYTES);
    usage->of[JG_COUNT_IO_WRITTEN] = amount(text, "wchar:", MOST_IO_BYTES);
    usage->of[JG_COUNT_DISK_READ] = amount(text, "read_bytes:", MOST_IO_BYTES);
    usage->of[JG_COUNT_DISK_WRITTEN] = amount(text, "write_bytes:", MOST_IO_BYTES);
    return true;
}

void jg_list_pids(struct jg_buffer *pids)
{
    JG_AUTO_FOLDER folder = jg_open_folder("%s/proc", jg_process_root());
    for (const char *name; (name = jg_next_name(folder));) {
        pid_t pid = (pid_t)jg_clamp(jg_parse_count(name), 0, INT_MAX);
        if (pid > 0)
            jg_buffer_add(pids, &pid, sizeof pid);
    }
}

int jg_read_stat(pid_t pid, struct jg_stat *stat, struct jg_buffer *text)
{
    JG_AUTO_CLOSE fd = jg_open("%s/proc/%d/stat", jg_process_root(), pid);
    int status = jg_read_piece(fd, text);
    if (status < 0)
        return status;
    return jg_parse_stat(text->data, stat) ? 0 : -ESRCH;
}

bool jg_is_gone(pid_t pid)
{
    return kill(pid, 0) < 0 && errno == ESRCH;
}
