#include "recording/records.h"

#include <inttypes.h>
#include <signal.h>

#include "base/files.h"
#include "base/number.h"
#include "base/text.h"

const struct jg_field jg_start_fields[] = {
    JG_FIELD(BUFFER, struct jg_start, command),
    JG_FIELD(INTEGER, struct jg_start, unix_us),
    JG_FIELD(INTEGER, struct jg_start, interval_us),
    JG_FIELD(INTEGER, struct jg_start, pid),
    JG_FIELD(INTEGER, struct jg_start, uid),
    JG_FIELD(INTEGER, struct jg_start, host_cpus),
    JG_FIELD(INTEGER, struct jg_start, watcher_pid),
    JG_FIELD(INTEGER, struct jg_start, watcher_start_ticks),
    JG_FIELD(INTEGER, struct jg_start, recorder_pid),
    JG_FIELD(INTEGER, struct jg_start, recorder_start_ticks),
    JG_FIELD(INTEGER, struct jg_start, pid_namespace),
    JG_FIELD(INTEGER, struct jg_start, without_stacks),
    JG_FIELD(INTEGER, struct jg_start, logger_bytes),
    JG_FIELD(TEXT, struct jg_start, boot_id),
    JG_FIELD(TEXT, struct jg_start, id),
    JG_FIELD(TEXT, struct jg_start, enclosing_id),
    JG_FIELD(TEXT, struct jg_start, mode),
    JG_FIELD(TEXT, struct jg_start, host),
    JG_FIELD(TEXT, struct jg_start, version),
    {0},
};

const struct jg_field jg_end_fields[] = {
    JG_FIELD(INTEGER, struct jg_end, time_us),
    JG_FIELD(INTEGER, struct jg_end, exit_code),
    JG_FIELD(INTEGER, struct jg_end, signal),
    JG_FIELD(INTEGER, struct jg_end, exec_errno),
    JG_FIELD(INTEGER, struct jg_end, detached),
    JG_FIELD(INTEGER, struct jg_end, block_failed),
    JG_FIELD(INTEGER, struct jg_end, leftover_processes),
    JG_FIELD(TEXT, struct jg_end, leftover_names),
    {0},
};

const struct jg_field jg_note_fields[] = {
    JG_FIELD(INTEGER, struct jg_note, time_us),
    JG_FIELD(TEXT, struct jg_note, topic),
    JG_FIELD(TEXT, struct jg_note, text),
    {0},
};

const struct jg_field jg_alert_fields[] = {
    JG_FIELD(INTEGER, struct jg_alert, time_us), JG_FIELD(INTEGER, struct jg_alert, signal),
    JG_FIELD(TEXT, struct jg_alert, name),       JG_FIELD(TEXT, struct jg_alert, level),
    JG_FIELD(TEXT, struct jg_alert, device),     JG_FIELD(TEXT, struct jg_alert, message),
    JG_FIELD(TEXT, struct jg_alert, actions),    JG_FIELD(INTEGER, struct jg_alert, stack),
    JG_FIELD(INTEGER, struct jg_alert, pid),     {0},
};

const struct jg_field jg_kill_fields[] = {
    JG_FIELD(INTEGER, struct jg_kill, time_us),
    JG_FIELD(INTEGER, struct jg_kill, count),
    JG_FIELD(INTEGER, struct jg_kill, used_kib),
    JG_FIELD(INTEGER, struct jg_kill, limit_kib),
    JG_FIELD(INTEGER, struct jg_kill, held_kib),
    JG_FIELD(INTEGER, struct jg_kill, others_freed_kib),
    JG_FIELD(INTEGER, struct jg_kill, pid),
    JG_FIELD(INTEGER, struct jg_kill, size_kib),
    JG_FIELD(INTEGER, struct jg_kill, had_sigkill),
    JG_FIELD(TEXT, struct jg_kill, name),
    JG_FIELD(TEXT, struct jg_kill, counted_by),
    {0},
};

const char *const jg_peak_source_names[JG_PEAK_SOURCES] = {
    [JG_PEAK_FROM_CGROUP] = "cgroup",
    [JG_PEAK_FROM_PROCESSES] = "processes",
    [JG_PEAK_FROM_RELEASE_1_0] = "process_tree",
    [JG_PEAK_INFERRED] = "inferred",
};

const struct jg_field jg_peak_fields[] = {
    JG_FIELD(INTEGER, struct jg_peak, shared_kib), JG_FIELD(INTEGER, struct jg_peak, tmpfs_kib),
    JG_FIELD(INTEGER, struct jg_peak, huge_kib),   JG_FIELD(BUFFER, struct jg_peak, objects),
    JG_FIELD(TEXT, struct jg_peak, source),        {0},
};

const struct jg_field jg_gpu_record_fields[] = {
    JG_FIELD(INTEGER, struct jg_gpu_record, is_allocated),
    JG_FIELD(INTEGER, struct jg_gpu_record, is_used),
    JG_FIELD(INTEGER, struct jg_gpu_record, is_guessed),
    JG_FIELD(INTEGER, struct jg_gpu_record, is_shared),
    JG_FIELD(INTEGER, struct jg_gpu_record, has_others_work),
    JG_FIELD(INTEGER, struct jg_gpu_record, is_unified),
    JG_FIELD(TEXT, struct jg_gpu_record, device),
    JG_FIELD(TEXT, struct jg_gpu_record, uuid),
    JG_FIELD(TEXT, struct jg_gpu_record, name),
    JG_FIELD(TEXT, struct jg_gpu_record, vendor),
    JG_FIELD(TEXT, struct jg_gpu_record, driver),
    JG_FIELD(TEXT, struct jg_gpu_record, counters),
    {0},
};

const struct jg_field jg_signal_fields[] = {
    JG_FIELD(INTEGER, struct jg_signal, time_us),
    JG_FIELD(INTEGER, struct jg_signal, signal),
    JG_FIELD(INTEGER, struct jg_signal, is_from_job),
    JG_FIELD(INTEGER, struct jg_signal, is_ignored),
    {0},
};

bool jg_signal_asks_to_end(int64_t signal)
{
    return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT ||
           signal == SIGXCPU;
}

const struct jg_field jg_suspension_fields[] = {
    JG_FIELD(INTEGER, struct jg_suspension, from_us),
    JG_FIELD(INTEGER, struct jg_suspension, to_us),
    {0},
};

const struct jg_field jg_process_death_fields[] = {
    JG_FIELD(INTEGER, struct jg_process_death, after_us),
    JG_FIELD(INTEGER, struct jg_process_death, time_us),
    JG_FIELD(INTEGER, struct jg_process_death, pid),
    JG_FIELD(INTEGER, struct jg_process_death, signal),
    JG_FIELD(INTEGER, struct jg_process_death, exit_code),
    JG_FIELD(INTEGER, struct jg_process_death, peers_left),
    JG_FIELD(TEXT, struct jg_process_death, name),
    {0},
};

bool jg_signal_is_crash(int64_t signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGABRT || signal == SIGILL ||
           signal == SIGFPE || signal == SIGTRAP || signal == SIGSYS || signal == SIGXFSZ ||
           signal == SIGXCPU;
}

const char *const jg_stop_reason_names[JG_STOP_REASONS] = {
    [JG_STOP_UNEXPLAINED] = "",
    [JG_STOP_CANCELLED] = "cancelled",
    [JG_STOP_PREEMPTED] = "preempted",
    [JG_STOP_REQUEUED] = "requeued",
    [JG_STOP_NODE_FAILURE] = "node_failure",
    [JG_STOP_TIME_LIMIT] = "time_limit",
    [JG_STOP_SCRIPT_ENDED] = "script_ended",
};

const struct jg_field jg_stop_record_fields[] = {
    JG_FIELD(INTEGER, struct jg_stop_record, time_us),
    JG_FIELD(TEXT, struct jg_stop_record, reason),
    {0},
};

const struct jg_field jg_event_fields[] = {
    JG_FIELD(INTEGER, struct jg_event, time_us),
    JG_FIELD(INTEGER, struct jg_event, pid),
    JG_FIELD(TEXT, struct jg_event, name),
    JG_FIELD(BUFFER, struct jg_event, text),
    {0},
};

void jg_gpu_records_keep(struct jg_buffer *records, const struct jg_gpu_record *record)
{
    enum {
        MOST_RECORDS = 256
    };
    JG_EACH_ITEM (other, records, struct jg_gpu_record) {
        if (strcmp(other->device, record->device) == 0) {
            *other = *record;
            return;
        }
    }
    if (JG_ITEM_COUNT(records, struct jg_gpu_record) < MOST_RECORDS)
        jg_buffer_add(records, record, sizeof *record);
}

void jg_shared_object_put(struct jg_buffer *out, const struct jg_shared_object *object)
{
    jg_buffer_printf(out, "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n", object->device,
                     object->inode, object->counted_kib, object->whole_kib);
}

bool jg_shared_object_get(const char **text, struct jg_shared_object *object)
{
    object->device = jg_take_integer(text);
    object->inode = jg_take_integer(text);
    object->counted_kib = jg_take_integer(text);
    object->whole_kib = jg_take_integer(text);
    *text += **text == '\n';
    return jg_known(object->whole_kib);
}

void jg_process_row_put(struct jg_buffer *out, const struct jg_process_row *row)
{
    jg_put_text(out, row->name);
    jg_put_signed(out, row->pid);
    jg_put_signed(out, row->count);
    jg_put_signed(out, row->start_us);
    jg_put_signed(out, row->end_us);
    jg_put_signed(out, row->peak_kib);
    jg_put_signed(out, row->cpu_us);
}

bool jg_process_row_get(struct jg_cursor *payload, struct jg_process_row *row)
{
    jg_get_text(payload, row->name, sizeof row->name);
    row->pid = jg_get_signed(payload);
    row->count = jg_get_signed(payload);
    row->start_us = jg_get_signed(payload);
    row->end_us = jg_get_signed(payload);
    row->peak_kib = jg_get_signed(payload);
    row->cpu_us = jg_get_signed(payload);
    return !payload->failed;
}
