#include "recorder/sample_log.h"

#include <signal.h>

#include "recorder/health.h"

enum {
    /* The peak record is written again when its parts have moved by 2% of the peak. */
    PEAK_RECORD_PARTS = 50,
    /* A probe enters the next sample if it is 10% above that sample's memory so far. */
    NOTABLE_PROBE_PARTS = 10,
    /* A peak that rose by 1% is written at once: a kill may come before a long window ends. */
    NEW_PEAK_PARTS = 100,
    SAMPLE_BYTES_PER_BREAKDOWN_BYTE = 8,
};

/* Written again whenever the job's age has doubled or the recording has grown enough to bear it,
 * so that one that is cut short has a recent breakdown. */
void jg_sample_log_write_breakdown(struct jg_sample_log *log)
{
    if (!log->tree)
        return;
    jg_buffer_clear(&log->payload);
    jg_tree_put_processes(log->tree, &log->payload);
    jg_writer_add_record(log->writer, JG_RECORD_PROCESSES, &log->payload);
    log->breakdown_due_us = 2 * log->frame->time_us;
    log->breakdown_due_bytes = log->writer->total_bytes + 2 * JG_KIB +
                               SAMPLE_BYTES_PER_BREAKDOWN_BYTE * (int64_t)log->payload.size;
}

static void write_peak(struct jg_sample_log *log, bool is_last)
{
    struct jg_peak *peak = &log->peak;
    struct jg_peak written = *peak;
    int64_t kib = jg_frame_get(log->frame, log->peak_series);
    if (!log->tree || kib == log->described_peak_kib)
        return;
    jg_tree_describe_peak(log->tree, peak);
    int64_t moved_kib = jg_distance(peak->shared_kib, written.shared_kib) +
                        jg_distance(peak->tmpfs_kib, written.tmpfs_kib) +
                        jg_distance(peak->huge_kib, written.huge_kib);
    if (strcmp(peak->source, written.source) == 0 &&
        moved_kib <= (is_last ? 0 : kib / PEAK_RECORD_PARTS + JG_KIB)) {
        written.objects = peak->objects;
        *peak = written;
        return;
    }
    log->described_peak_kib = kib;
    jg_writer_add_fields(log->writer, JG_RECORD_PEAK, jg_peak_fields, peak);
}

void jg_sample_log_open(struct jg_sample_log *log)
{
    log->peak_series = jg_frame_find(log->frame, JG_MEMORY_PEAK, JG_TREE);
    log->memory_series = jg_frame_find(log->frame, JG_MEMORY, JG_TREE);
    log->described_peak_kib = JG_UNKNOWN;
    write_peak(log, false);
    jg_writer_add_frame(log->writer, log->frame, JG_WRITE_KEY);
}

void jg_sample_log_add(struct jg_sample_log *log, enum jg_sample_kind sample_kind, bool urgent)
{
    const struct jg_frame *frame = log->frame;
    int64_t kib = jg_or(jg_frame_get(frame, log->memory_series), 0);
    int64_t peak_kib = jg_or(jg_frame_get(frame, log->peak_series), 0);
    bool is_higher =
        kib > log->window_kib + jg_max(log->window_kib / NOTABLE_PROBE_PARTS, JG_KIB) ||
        kib > log->highest_kib + log->highest_kib / JG_NEW_HIGH_PARTS;
    if (sample_kind == JG_SAMPLE_PROBE && !urgent && !is_higher)
        return;
    log->highest_kib = jg_max(log->highest_kib, kib);
    log->window_kib = jg_max(log->window_kib, kib);
    bool regular = sample_kind == JG_SAMPLE_REGULAR;
    urgent |= regular && peak_kib > log->written_peak_kib + log->written_peak_kib / NEW_PEAK_PARTS;
    if (urgent || regular)
        write_peak(log, sample_kind == JG_SAMPLE_URGENT);
    enum jg_urgency urgency = urgent ? JG_WRITE_NOW : regular ? JG_WRITE_IF_DUE : JG_WRITE_LATER;
    if (jg_writer_add_frame(log->writer, frame, urgency)) {
        log->written_peak_kib = peak_kib;
        log->window_kib = kib;
        jg_marks_write(log->marks, sample_kind == JG_SAMPLE_URGENT);
        if (frame->time_us >= log->breakdown_due_us ||
            log->writer->total_bytes >= log->breakdown_due_bytes)
            jg_sample_log_write_breakdown(log);
    } else if (regular) {
        jg_flight_add_frame(log->flight, frame);
    }
}

static void write_deaths(struct jg_sample_log *log)
{
    const struct jg_exits *exits = log->tree ? jg_tree_exits(log->tree) : NULL;
    bool has_crash = false;
    for (int i = 0; exits && i < exits->count; i++)
        has_crash |=
            jg_signal_is_crash(exits->deaths[i].signal) || exits->deaths[i].signal == SIGKILL;
    /* The others only help to tell whether a crash came first. */
    for (int i = 0; has_crash && i < exits->count; i++)
        jg_writer_add_fields(log->writer, JG_RECORD_DEATH, jg_process_death_fields,
                             &exits->deaths[i]);
}

void jg_sample_log_finish(struct jg_sample_log *log)
{
    write_peak(log, true);
    jg_writer_add_frame(log->writer, log->frame, JG_WRITE_KEY);
    jg_marks_write(log->marks, true);
    jg_sample_log_write_breakdown(log);
    write_deaths(log);
}

void jg_sample_log_close(struct jg_sample_log *log)
{
    jg_buffer_free(&log->payload);
    jg_buffer_free(&log->peak.objects);
}
