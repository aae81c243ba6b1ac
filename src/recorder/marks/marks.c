#include "recorder/marks/marks.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "recorder/marks/blame.h"
#include "recorder/marks/failures.h"
#include "recorder/marks/slots.h"

enum {
    /* Each takes a mapping, of which the kernel allows 65,530. */
    MOST_PROCESSES = 16384,
    PROCESSES_PER_SWEEP = 256,
};

static void note(const struct jg_marks *marks, const char *topic, const char *text)
{
    marks->plan->target.note(marks->plan->target.context, topic, text);
}

void jg_marks_open(struct jg_marks *marks)
{
    marks->tick = (struct jg_tick){.origin_ns = 1000 * marks->started_us, .gpu_kib = JG_UNKNOWN};
    marks->memory = jg_frame_find(marks->frame, JG_MEMORY, JG_TREE);
    marks->peak = jg_frame_find(marks->frame, JG_MEMORY_PEAK, JG_TREE);
    marks->cpu = jg_frame_find(marks->frame, JG_CPU_TIME, JG_TREE);
    marks->faults = jg_frame_find(marks->frame, JG_MINOR_FAULTS, JG_TREE);
    marks->files = jg_frame_find(marks->frame, JG_MEMORY_MAPPED_FILES, JG_TREE);
    marks->shell.scopes = (struct jg_scopes){.tree = marks->tree, .frame = marks->frame};
    jg_quick_probes_init(&marks->probes);
    marks->failure_bytes = (struct jg_budget){.most = 256 * JG_KIB, .us_per_unit = 10 * JG_SECOND};
    marks->event_bytes = (struct jg_budget){.most = 2 * JG_MIB, .us_per_unit = JG_SECOND};
    marks->gauges.frame = marks->allocators.frame = marks->frame;
    marks->allocators.gpus = &marks->plan->gpus;
    /* Each has 1 MiB at once, and 2.5 MiB more in a month. */
    marks->table.span_bytes = marks->table.row_bytes =
        (struct jg_budget){.most = JG_MIB, .us_per_unit = JG_SECOND};
    const char *address = marks->plan->marks_address;
    int fd = marks->plan->inbox_fd, room = marks->plan->inbox_room;
    marks->inbox = (struct jg_inbox){.address = address,
                                     .fd = fd < 0 ? jg_inbox_listen(address, room) : fd,
                                     .events = marks->plan->target.events_fd,
                                     .room = room};
    if (address[0] && marks->inbox.fd < 0)
        note(marks, "marks",
             "The job's phases and gauges cannot be received: a local socket could not be opened.");
}

static void join(struct jg_marks *marks, const struct jg_received_mark *received)
{
    struct jg_marks_process process;
    size_t count = JG_ITEM_COUNT(&marks->processes, struct jg_marks_process);
    if (count == MOST_PROCESSES || !jg_buffer_reserve(&marks->processes, sizeof process) ||
        !jg_marks_process_open(&process, received->pid, received->fd)) {
        note(marks, "marks",
             "The phases and gauges of some processes are left out: the recorder could not map the "
             "memory in which they report them.");
        return;
    }
    jg_marks_process_update(&process, marks->tree);
    process.has_ended = false;
    process.is_older = received->message->number == 1;
    if (process.is_older) {
        jg_slots_read(&process, &marks->table, &marks->tick);
        jg_own_gauges_read(&marks->gauges, &process);
        jg_allocators_read(&marks->allocators, &process);
        process.is_older = false;
    }
    jg_buffer_add(&marks->processes, &process, sizeof process);
    /* Regions of processes that have ended hold memory until a sample lets them go. */
    marks->wants_sample |= (count + 1) % PROCESSES_PER_SWEEP == 0;
}

static void record_failure(struct jg_marks *marks, const struct jg_received_mark *received)
{
    __attribute__((cleanup(jg_failure_free))) struct jg_failure failure = {0};
    jg_failure_of_mark(&failure, received);
    failure.time_us = jg_now_us() - marks->started_us;
    int64_t room = jg_budget_left(&marks->failure_bytes, failure.time_us);
    /* Those that the job lives through must leave room for the one that it dies of. */
    if (room <= (!failure.is_fatal                               ? marks->failure_bytes.most / 2
                 : received->pid == marks->plan->target.main_pid ? -marks->failure_bytes.most
                                                                 : 0))
        return;
    int64_t before = marks->writer->total_bytes;
    jg_writer_add_fields(marks->writer, JG_RECORD_FAILURE, jg_failure_fields, &failure);
    marks->failure_bytes.spent += marks->writer->total_bytes - before;
    if (failure.is_fatal == 1 || jg_failure_is_crash(&failure))
        jg_marks_take_death(marks, failure.pid);
}

static void record_event(struct jg_marks *marks, const struct jg_received_mark *received)
{
    const char *name = received->message->strings;
    size_t name_size = strlen(name) + 1;
    struct jg_event event = {.time_us = jg_now_us() - marks->started_us, .pid = received->pid};
    if (jg_budget_left(&marks->event_bytes, event.time_us) < (int64_t)received->strings.size) {
        note(marks, "events",
             "The job sent more events than a recording holds, and some are left out.");
        return;
    }
    jg_marks_copy_name(event.name, sizeof event.name, name);
    if (name_size < received->strings.size)
        jg_buffer_add_text(&event.text, name + name_size);
    int64_t before = marks->writer->total_bytes;
    jg_writer_add_fields(marks->writer, JG_RECORD_EVENT, jg_event_fields, &event);
    marks->event_bytes.spent += marks->writer->total_bytes - before;
    jg_buffer_free(&event.text);
}

static void take_mark(void *context, const struct jg_received_mark *received)
{
    struct jg_marks *marks = context;
    const struct jg_mark_message *message = received->message;
    if (message->version != JG_MARKS_VERSION) {
        note(marks, "marks version",
             "The job's phases and gauges come from a release of jobgauge that this one cannot "
             "read: install the same release for the job and for the command.");
        return;
    }
    if (message->type == JG_MARK_MEMORY) {
        pid_t pid =
            message->number ? (pid_t)jg_clamp(message->number, 0, INT32_MAX) : received->pid;
        jg_stacks_take_memory(marks->stacks, pid, received->fd);
        return;
    }
    marks->is_used = true;
    /* A process's first phase asks for probes before we listen for that. */
    if (message->type == JG_MARK_JOIN || message->type == JG_MARK_BEGIN) {
        jg_quick_probes_open(&marks->probes, &marks->inbox);
        jg_quick_probes_ask(&marks->probes, JG_PROBE_NEW_PHASE);
    }
    if (message->type == JG_MARK_JOIN) {
        join(marks, received);
    } else if (message->type == JG_MARK_BEGIN || message->type == JG_MARK_END) {
        jg_shell_take(&marks->shell, received, &marks->table);
        marks->table.changes++;
        marks->wants_sample = true;
    } else if (message->type == JG_MARK_GAUGE) {
        jg_own_gauges_set(&marks->gauges, message->strings, jg_double_of(message->number),
                          message->time_ns);
    } else if (message->type == JG_MARK_FAILURE || message->type == JG_MARK_CRASH) {
        record_failure(marks, received);
    } else if (message->type == JG_MARK_EVENT) {
        record_event(marks, received);
    }
}

bool jg_marks_receive(struct jg_marks *marks)
{
    marks->has_unread = jg_inbox_read(&marks->inbox, take_mark, marks);
    if (marks->is_used && jg_inbox_was_full(&marks->inbox))
        note(marks, "marks queue",
             "So many processes reported phases or gauges at once that the recorder's queue was "
             "full, and some may be missing.");
    marks->wants_probe = jg_quick_probes_receive(&marks->probes, &marks->inbox);
    return marks->wants_sample;
}

void jg_marks_prepare(struct jg_marks *marks, bool thorough)
{
    /* A script's phase must not pass for open while the mark that ends it waits. */
    if (thorough || marks->has_unread || marks->shell.calls.size > 0)
        jg_marks_receive(marks);
    marks->wants_sample = false;
}

static int64_t gpu_memory_kib(const struct jg_marks *marks)
{
    int64_t sum = JG_UNKNOWN;
    JG_EACH_ITEM (gpu, &marks->plan->gpus, const struct jg_gpu_record) {
        int64_t kib = jg_frame_get(marks->frame,
                                   jg_frame_find_on(marks->frame, JG_GPU_JOB_MEMORY, gpu->device));
        if (!jg_known(kib))
            kib =
                jg_frame_get(marks->frame, jg_frame_find_on(marks->frame, JG_MEMORY, gpu->device));
        sum = jg_known(kib) ? jg_or(sum, 0) + kib : sum;
    }
    /* The driver has freed what a dead job held, which says nothing of its last phases. */
    if (marks->job_has_ended)
        return jg_max(sum > 0 ? sum : JG_UNKNOWN, marks->tick.gpu_kib);
    return sum;
}

static int64_t time_of_poll_ns(const struct jg_marks *marks, int64_t clock_us)
{
    return 1000 * (clock_us ? clock_us - marks->started_us : marks->frame->time_us);
}

/* The job's end reveals the high-water mark of its largest process, which may be from any time. It
 * corrects an earlier peak if it adds little to that, and this tick's faults fall short of it. */
static bool corrects_earlier_peak(const struct jg_marks *marks, int64_t peak_before_kib)
{
    const struct jg_tick *tick = &marks->tick;
    int64_t climb_kib = tick->peak_kib - jg_max(tick->kib, tick->kib_before);
    return tick->peak_kib - peak_before_kib < climb_kib / 2 &&
           !jg_spike_fits(tick->peak_kib, tick->kib_before + tick->faulted_kib) &&
           jg_is_gone(marks->plan->target.main_pid);
}

static void advance_tick(struct jg_marks *marks)
{
    const struct jg_frame *frame = marks->frame;
    const struct jg_tick former = marks->tick, *before = &former;
    int64_t peak_kib = jg_max(jg_frame_get(frame, marks->peak), jg_frame_get(frame, marks->memory));
    int64_t peak_before_kib = jg_or(before->peak_kib, 0);
    int64_t faults = jg_max(jg_frame_get(frame, marks->faults), before->faults);
    marks->tick = (struct jg_tick){
        .origin_ns = before->origin_ns,
        .from_ns = before->to_ns,
        .to_ns = 1000 * frame->time_us,
        .cpu_ns = jg_saturated_ns(jg_frame_get(frame, marks->cpu)),
        .kib = jg_frame_get(frame, marks->memory),
        .kib_before = jg_or(before->kib, 0),
        .peak_kib = peak_kib,
        .peak_rose = peak_kib > before->peak_kib,
        .faults = faults,
        .faulted_kib = jg_min(faults - before->faults, INT32_MAX) * jg_page_kib(),
        .files_kib = jg_or(jg_frame_get(frame, marks->files), 0),
        .files_kib_before = before->files_kib,
        .gpu_kib = marks->is_used ? gpu_memory_kib(marks) : JG_UNKNOWN,
        .job_has_ended = marks->job_has_ended,
        .is_last = marks->is_last_reading,
        .gpu_from_ns = time_of_poll_ns(marks, frame->gpus_from_us),
        .gpu_to_ns = time_of_poll_ns(marks, frame->gpus_to_us),
    };
    jg_tick_follow_gpu(&marks->tick, before);
    if (marks->tick.peak_rose && corrects_earlier_peak(marks, peak_before_kib))
        marks->tick.peak_rose = false;
}

static void find_spike(struct jg_marks *marks)
{
    struct jg_tick *tick = &marks->tick;
    if (!jg_known(tick->kib))
        return;
    jg_tick_find_spike(tick, &marks->spikes);
    jg_phase_table_settle_spikes(&marks->table, tick->spike.earlier);
}

/* What a job that has been reaped used last is in no sample until the watcher tells of it. */
static bool awaits_last_usage(const struct jg_marks *marks)
{
    const struct jg_target *target = &marks->plan->target;
    struct jg_process_view view;
    return !marks->is_last_reading && !target->attached && jg_is_gone(target->main_pid) &&
           marks->tree && !jg_tree_view(marks->tree, target->main_pid, &view);
}

void jg_marks_take_death(struct jg_marks *marks, int64_t pid)
{
    jg_blame_death(&marks->shell.calls, &marks->table, pid, marks->tick.to_ns);
}

static void blame_deaths(struct jg_marks *marks)
{
    if (!marks->tree || marks->shell.calls.size == 0)
        return;
    const struct jg_exits *exits = jg_tree_exits(marks->tree);
    for (int i = 0; i < exits->count; i++) {
        const struct jg_process_death *death = &exits->deaths[i];
        if (death->time_us == marks->frame->time_us &&
            (jg_signal_is_crash(death->signal) || death->signal == SIGKILL))
            jg_marks_take_death(marks, death->pid);
    }
    if (marks->job_has_ended)
        jg_blame_end_of_job(&marks->shell.calls, &marks->table, marks->plan->target.main_pid,
                            marks->tick.to_ns);
}

void jg_marks_read(struct jg_marks *marks)
{
    advance_tick(marks);
    find_spike(marks);
    if (!marks->is_used)
        return;
    jg_phase_table_begin_tick(&marks->table);
    bool defers = marks->shell.waiting.size > 0 && awaits_last_usage(marks);
    if (!jg_shell_read(&marks->shell, &marks->table, &marks->tick, defers))
        note(marks, "mark end", "A `jobgauge mark end` found no open phase to end.");
    if (marks->shell.was_late)
        note(marks, "marks late",
             "The recorder was held up and read a script's `jobgauge mark` calls late, so the CPU "
             "time and memory "
             "of those phases are inexact or unknown.");
    if (marks->shell.has_unattributed)
        note(
            marks, "marks unattributed",
            "Some figures of phases are unknown, since their processes could not be told from "
            "those of other steps. Begin, run and end a step in one shell: under `make -j`, on one "
            "line or with .ONESHELL.");
    blame_deaths(marks);
    size_t kept = 0;
    JG_EACH_ITEM (process, &marks->processes, struct jg_marks_process) {
        jg_marks_process_update(process, marks->tree);
        jg_slots_read(process, &marks->table, &marks->tick);
        jg_own_gauges_read(&marks->gauges, process);
        jg_allocators_read(&marks->allocators, process);
        if (process->has_ended)
            jg_marks_process_close(process);
        else
            JG_ITEMS(&marks->processes, struct jg_marks_process)[kept++] = *process;
    }
    marks->processes.size = kept * sizeof(struct jg_marks_process);
    if (marks->is_last_reading)
        jg_phase_table_settle_spikes(&marks->table, JG_SPIKE_CONFIRMED);
    jg_quick_probes_plan(&marks->probes, &marks->tick,
                         jg_phase_table_lowest_open_kib(&marks->table));
    jg_allocators_publish(&marks->allocators);
    jg_own_gauges_add_extremes(&marks->gauges, marks->writer);
    if (marks->gauges.is_full)
        note(marks, "gauges", "The job set more than 256 gauges, and the later ones are left out.");
}

void jg_marks_write(struct jg_marks *marks, bool whole)
{
    if (marks->is_used)
        jg_phase_table_write(&marks->table, marks->writer, marks->frame->time_us, whole);
}

void jg_marks_close(struct jg_marks *marks)
{
    JG_EACH_ITEM (process, &marks->processes, struct jg_marks_process)
        jg_marks_process_close(process);
    jg_buffer_free(&marks->processes);
    jg_inbox_close(&marks->inbox);
    jg_quick_probes_close(&marks->probes);
    jg_phase_table_free(&marks->table);
    jg_shell_free(&marks->shell);
    jg_buffer_free(&marks->gauges.all);
    jg_buffer_free(&marks->allocators.devices);
}
