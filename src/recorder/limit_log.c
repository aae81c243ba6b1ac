#include "recorder/limit_log.h"

#include <signal.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "collect/filesystems/last_look.h"
#include "collect/limits/log_end.h"

/* The watcher waits 1.4 s for the recorder, which may yet have to wait for Slurm. */
#define LONGEST_WAIT_US (600 * JG_MILLISECOND)
#define LONGEST_LOG_WAIT_US (250 * JG_MILLISECOND)

void jg_limit_log_open(struct jg_limit_log *log)
{
    if (*jg_process_root())
        log->tree = NULL; /* those processes are not this machine's */
    log->processes.tree = log->tree;
    log->started_unix_us = jg_clock_us(CLOCK_REALTIME_COARSE);
    jg_tasks_open(&log->tasks, &log->plan->resources.cgroups.places.of[JG_PIDS_CONTROLLER]);
}

void jg_limit_log_update(struct jg_limit_log *log)
{
    struct jg_frame *frame = log->frame;
    if (!log->tree)
        return;
    const struct jg_members *members = jg_tree_members(log->tree);
    jg_tasks_update(&log->tasks, members, frame);
    int64_t limit = jg_min(jg_or(log->tasks.cgroup_limit, INT64_MAX),
                           log->processes.tasks.pid ? log->processes.tasks.limit : INT64_MAX);
    /* Lest an errand take the last task that the job may have. */
    jg_errands_hold(!frame->is_last && log->tasks.count + JG_OWN_TASKS >= limit);
    log->processes.java.wanted_gap_us = 0;
    jg_process_limits_update(&log->processes, frame);
    jg_filesystem_watch_update(&log->filesystems, members, frame);
}

int64_t jg_limit_log_wanted_us(const struct jg_limit_log *log)
{
    if (!log->tree)
        return INT64_MAX;
    const struct jg_process_limits *processes = &log->processes;
    int64_t gap_us = jg_min(processes->wanted_gap_us, log->filesystems.wanted_gap_us);
    if (processes->tasks.pid)
        gap_us = jg_min(gap_us, jg_climb_wanted_gap_us(&log->tasks.climb, processes->tasks.limit,
                                                       log->frame->time_us));
    return processes->java.wanted_gap_us > 0 ? jg_min(gap_us, processes->java.wanted_gap_us)
                                             : gap_us;
}

static void write_limit(struct jg_limit_log *log, const struct jg_limit_record *record)
{
    jg_writer_add_fields(log->writer, JG_RECORD_LIMIT, jg_limit_record_fields, record);
}

/* A worker that the kernel ended is worth a word even if the job went on. A limit on open files,
 * which every job has, is not if the job was far from it and has complained of nothing. */
static void write_processes(struct jg_limit_log *log, bool has_failed, bool has_complained)
{
    JG_EACH_ITEM (record, &log->processes.records, const struct jg_limit_record) {
        if (!has_complained && !jg_known(record->used) &&
            jg_system_limit_named(record->name) == JG_OPEN_FILES)
            continue;
        if (has_failed || record->signal == SIGKILL || record->signal == SIGXCPU ||
            record->signal == SIGXFSZ)
            write_limit(log, record);
    }
    JG_EACH_ITEM (record, &log->processes.java.records, const struct jg_java_record) {
        if (has_failed)
            jg_writer_add_fields(log->writer, JG_RECORD_JAVA, jg_java_record_fields, record);
    }
}

static void write_tasks(struct jg_limit_log *log)
{
    const struct jg_process_limits *processes = &log->processes;
    struct jg_limit_record record;
    if (log->tasks.refusals > 0 &&
        jg_tasks_describe_cgroup(&log->tasks, log->frame->time_us, &record))
        write_limit(log, &record);
    if (processes->tasks.pid &&
        jg_tasks_describe_user(&log->tasks, jg_tree_members(log->tree), processes->tasks_user,
                               processes->tasks.limit, log->frame->time_us, &record)) {
        record.hard_limit = processes->tasks.hard_limit;
        write_limit(log, &record);
    }
}

static void write_filesystems(struct jg_limit_log *log, bool has_failed, int64_t deadline_us)
{
    struct jg_last_look look = {.has_failed = has_failed,
                                .command = &log->plan->start.command,
                                .started_unix_us = log->started_unix_us,
                                .file_size_limit = log->processes.file_size_limit,
                                .deadline_us = deadline_us};
    jg_take_last_look(&look, &log->filesystems, log->frame);
    JG_EACH_ITEM (record, &look.records, const struct jg_filesystem_record)
        jg_writer_add_fields(log->writer, JG_RECORD_FILESYSTEM, jg_filesystem_record_fields,
                             record);
    jg_buffer_free(&look.records);
    if (!look.capped_file[0])
        return;
    struct jg_limit_record record;
    jg_climb_describe(&(struct jg_climb){0}, JG_FILE_SIZE, look.file_size_limit, look.capped_us,
                      &record);
    record.used = record.limit;
    jg_text_copy(record.path, sizeof record.path, look.capped_file);
    write_limit(log, &record);
}

static bool has_failed(const struct jg_end *end)
{
    return jg_known(end->signal)
               ? !jg_signal_asks_to_end(end->signal) || end->signal == SIGXCPU
               : jg_or(end->exit_code, end->block_failed) > 0 && !jg_known(end->exec_errno);
}

void jg_limit_log_finish(struct jg_limit_log *log, const struct jg_end *end,
                         const struct jg_reaped *reaped, bool has_raised)
{
    if (!log->tree || !end)
        return;
    int64_t began_us = jg_now_us();
    bool is_failure = has_failed(end);
    jg_process_limits_finish(&log->processes, reaped, log->frame->time_us);
    if (is_failure)
        write_tasks(log);
    const struct jg_plan *plan = log->plan;
    struct jg_errand *errand = is_failure && plan->has_log && !plan->target.attached
                                   ? jg_log_end_ask(plan->target.watcher_pid, plan->log_start)
                                   : NULL;
    write_filesystems(log, is_failure && end->signal != SIGKILL, began_us + LONGEST_WAIT_US);
    const struct jg_refusal_phrase *phrase =
        jg_log_end_await(errand, began_us + LONGEST_LOG_WAIT_US);
    jg_errand_drop(&errand);
    write_processes(log, is_failure, has_raised || phrase);
    if (!phrase)
        return;
    struct jg_log_record record;
    jg_text_copy(record.phrase, sizeof record.phrase, phrase->text);
    jg_writer_add_fields(log->writer, JG_RECORD_LOG, jg_log_record_fields, &record);
}

void jg_limit_log_close(struct jg_limit_log *log)
{
    jg_process_limits_free(&log->processes);
    jg_tasks_close(&log->tasks);
    jg_filesystem_watch_free(&log->filesystems);
}
