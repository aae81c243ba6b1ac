#include "watcher/reaper.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

enum {
    EXIT_POLL_US = 200
};

static struct jg_usage usage_from(const struct rusage *usage)
{
    return (struct jg_usage){{
        [JG_COUNT_CPU_US] = jg_timeval_us(usage->ru_utime) + jg_timeval_us(usage->ru_stime),
        [JG_COUNT_SYSTEM_US] = jg_timeval_us(usage->ru_stime),
        [JG_COUNT_MINOR_FAULTS] = usage->ru_minflt,
        [JG_COUNT_MAJOR_FAULTS] = usage->ru_majflt,
    }};
}

static void read_zombie(struct jg_reaped *reaped, struct jg_buffer *text)
{
    struct jg_stat stat = {0};
    jg_read_stat(reaped->pid, &stat, text);
    jg_text_copy(reaped->name, sizeof reaped->name, stat.name);
    reaped->start_ticks = stat.start_ticks;
    reaped->own = stat.own;
    reaped->has_limits = stat.wait_status != 0 && jg_ulimits_read(reaped->pid, &reaped->limits);

    clockid_t clock;
    if (clock_getcpuclockid(reaped->pid, &clock) == 0)
        reaped->own.of[JG_COUNT_CPU_US] = jg_or(jg_clock_us(clock), 0);
    if (jg_read_path(text, "%s/proc/%d/task/%d/io", jg_process_root(), reaped->pid, reaped->pid) ==
        0)
        jg_parse_io(text->data, &reaped->own);
}

/* The child's I/O is what waiting for it adds to ours. Its own file may be closed to us. */
static void wait_and_count(struct jg_reaped *reaped, struct jg_buffer *text)
{
    JG_AUTO_CLOSE own_io = jg_open("%s/proc/self/io", jg_process_root());
    struct jg_usage before = {0};
    if (jg_read_piece(own_io, text) == 0 && jg_parse_io(text->data, &before))
        before.of[JG_COUNT_IO_READ] += (int64_t)text->size;

    struct rusage usage = {0};
    wait4(reaped->pid, &reaped->wait_status, __WALL, &usage);
    struct jg_usage *whole = &reaped->whole;
    *whole = usage_from(&usage);
    if (jg_read_piece(own_io, text) == 0 && jg_parse_io(text->data, whole)) {
        for (int i = JG_FIRST_IO_COUNT; i < JG_COUNTS; i++)
            whole->of[i] -= before.of[i];
    }
    jg_usage_add(&reaped->total, whole);
    reaped->largest_resident_kib = jg_max(reaped->largest_resident_kib, usage.ru_maxrss);
    reaped->voluntary_switches += usage.ru_nvcsw;
    reaped->involuntary_switches += usage.ru_nivcsw;
    reaped->blocks_read += usage.ru_inblock;
    reaped->blocks_written += usage.ru_oublock;
}

static bool is_stranger(const struct jg_reaped *reaped, pid_t job, struct jg_buffer *text)
{
    struct jg_stat stat;
    return reaped->pid != job && reaped->start_ticks > 0 && jg_read_stat(job, &stat, text) == 0 &&
           jg_is_elder(reaped->pid, reaped->start_ticks, job, stat.start_ticks);
}

pid_t jg_ended_child(pid_t pid)
{
    siginfo_t child = {0};
    int status = waitid(pid ? P_PID : P_ALL, (id_t)pid, &child, WEXITED | WNOHANG | WNOWAIT);
    return status == 0 ? child.si_pid : 0;
}

/* A process closes its pipes before it can be waited for, so a job that reads an orphan's output to
 * the end can finish first. /proc would then give the time of the orphan's children in ticks. */
bool jg_child_ends_by(pid_t pid, int64_t deadline_us)
{
    JG_AUTO_BUFFER text = {0};
    struct jg_stat stat;
    while (!jg_ended_child(pid)) {
        if (jg_now_us() >= deadline_us || jg_read_stat(pid, &stat, &text) < 0 || !stat.is_exiting ||
            stat.threads > 1 || jg_names_helper(stat.name))
            return false;
        usleep(EXIT_POLL_US);
    }
    return true;
}

void jg_reap(struct jg_reaped *reaped, pid_t pid, pid_t job)
{
    reaped->pid = pid;
    JG_AUTO_BUFFER text = {0};
    read_zombie(reaped, &text);
    struct rusage usage = {0};
    if (jg_names_helper(reaped->name)) {
        wait4(reaped->pid, NULL, __WALL, &usage);
        struct jg_usage used = usage_from(&usage);
        jg_usage_add(&reaped->left_out, &used);
        reaped->pid = -1;
    } else if (is_stranger(reaped, job, &text)) {
        waitpid(reaped->pid, NULL, __WALL);
        reaped->pid = -1;
    } else {
        wait_and_count(reaped, &text);
    }
    getrusage(RUSAGE_CHILDREN, &usage);
    reaped->children_faults = usage.ru_minflt;
}
