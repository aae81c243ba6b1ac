#include "recorder/sampler.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/launchers/elsewhere.h"
#include "collect/network/collector.h"
#include "collect/tree/tree.h"
#include "recorder/allocation.h"
#include "recorder/health.h"
#include "recorder/limit_log.h"
#include "recorder/marks/marks.h"
#include "recorder/pace.h"
#include "recorder/sample_log.h"
#include "recorder/sections.h"
#include "recorder/stacks/stacks.h"
#include "recorder/suspension.h"
#include "recording/place.h"
#include "recording/writer.h"

enum {
    TREE,
    HOST,
    CGROUP,
    HEADROOM,
    NETWORK,
    GPUS,
    COLLECTORS
};
static const struct jg_collector *const collectors[COLLECTORS] = {
    [TREE] = &jg_tree_collector,
    [HOST] = &jg_host_collector,
    [CGROUP] = &jg_cgroup_collector,
    [HEADROOM] = &jg_headroom_collector,
    [NETWORK] = &jg_network_collector,
    /* Last, so that the others do not wait for a driver. */
    [GPUS] = &jg_gpu_collector,
};

enum {
    SAMPLES_PER_OWN_CPU = 16,
};

/* Tells whether a job starts in such a hurry that it could peak within the first interval. */
#define FIRST_PROBE_US (20 * JG_MILLISECOND)
#define LONGEST_GPU_WAIT_US (400 * JG_MILLISECOND)

struct jg_sampler {
    struct jg_plan *plan;
    void *states[COLLECTORS]; /* NULL for one that could not start */
    struct jg_pace pace;
    int64_t period_us;
    int64_t started_us;
    int64_t samples;
    int samples_series, own_cpu_series, processes_series;

    struct jg_sample_log log;
    struct jg_notes notes;
    struct jg_allocation_log allocation_log;
    struct jg_limit_log limit_log;
    struct jg_suspensions suspensions;
    struct jg_health health;
    struct jg_marks marks;
    struct jg_stacks *stacks;     /* or NULL */
    struct jg_sections *sections; /* or NULL */
    bool has_waited_for_gpus;
    struct jg_writer writer;
    struct jg_frame frame;
};

static void write_note(void *sampler, const char *topic, const char *text)
{
    jg_notes_add(&((struct jg_sampler *)sampler)->notes, topic, text);
}

static void warn(void *sampler, const char *topic, const char *text)
{
    jg_notes_warn(&((struct jg_sampler *)sampler)->notes, topic, text);
}

static void describe_gpu(void *context, const struct jg_gpu_record *record)
{
    struct jg_sampler *sampler = context;
    jg_gpu_records_keep(&sampler->plan->gpus, record);
    jg_writer_add_fields(&sampler->writer, JG_RECORD_GPU, jg_gpu_record_fields, record);
}

static void list_processes(void *context, struct jg_buffer *pids)
{
    const struct jg_sampler *sampler = context;
    if (sampler->states[TREE])
        jg_tree_list(sampler->states[TREE], pids);
}

static void collect(struct jg_sampler *sampler, bool thorough)
{
    struct jg_frame *frame = &sampler->frame;
    int64_t cpu_us = sampler->sections ? jg_clock_us(CLOCK_THREAD_CPUTIME_ID) : 0;
    frame->period_us = jg_pace_interval_us(&sampler->pace, frame->time_us);
    for (int i = 0; i < COLLECTORS; i++) {
        if (sampler->states[i])
            collectors[i]->sample(sampler->states[i], frame, thorough);
    }
    jg_limit_log_update(&sampler->limit_log);
    jg_marks_read(&sampler->marks);
    jg_stacks_update(sampler->stacks);
    if (sampler->sections)
        jg_sections_read(sampler->sections, jg_clock_us(CLOCK_THREAD_CPUTIME_ID) - cpu_us);
    sampler->samples += !frame->is_probe;
    jg_frame_set(frame, sampler->samples_series, sampler->samples);
}

static void read_own_cpu(struct jg_sampler *sampler)
{
    pid_t watcher = sampler->plan->target.watcher_pid;
    clockid_t watcher_clock;
    int64_t cpu_us = jg_clock_us(CLOCK_PROCESS_CPUTIME_ID);
    /* A detached recorder is its own watcher. */
    if (watcher != getpid() && clock_getcpuclockid(watcher, &watcher_clock) == 0)
        cpu_us += jg_or(jg_clock_us(watcher_clock), 0);
    jg_frame_set(&sampler->frame, sampler->own_cpu_series,
                 jg_max(cpu_us, jg_frame_get(&sampler->frame, sampler->own_cpu_series)));
}

static void choose_period(struct jg_sampler *sampler, int64_t age_us)
{
    const struct jg_tree *tree = sampler->states[TREE];
    struct jg_pace_requests requests = {tree ? jg_tree_longest_gap_us(tree) : INT64_MAX,
                                        tree ? jg_tree_wanted_gap_us(tree) : INT64_MAX,
                                        jg_health_wanted_us(&sampler->health)};
    requests.longest_us =
        jg_min(requests.longest_us, jg_stall_watch_gap_us(sampler->health.stalls));
    requests.wanted_us = jg_min(requests.wanted_us, jg_limit_log_wanted_us(&sampler->limit_log));
    /* Only probes see a script's commands, which may be brief, so they come quickly at first. */
    int64_t begun_us = sampler->marks.shell.begun_us;
    if (begun_us > 0)
        requests.wanted_us = jg_min(requests.wanted_us, age_us - begun_us);
    if (age_us < FIRST_PROBE_US / 2)
        requests.wanted_us = jg_min(requests.wanted_us, FIRST_PROBE_US);
    bool has_gpus = sampler->frame.gpus_to_us > 0;
    sampler->pace.calm_us =
        tree && jg_tree_only_computes(tree) && !has_gpus ? jg_tree_longest_gap_us(tree) : 0;
    sampler->period_us = jg_pace_next_us(&sampler->pace, age_us, requests);
    int64_t section_us =
        sampler->sections ? jg_sections_period_us(sampler->sections, age_us) : INT64_MAX;
    sampler->pace.is_probing |= section_us < sampler->period_us;
    sampler->period_us = jg_min(sampler->period_us, section_us);
}

/* If it was killed already, no process has its start time. An unknown one would make readers take
 * the job for one that runs on another host. */
static void mark_watcher(struct jg_plan *plan)
{
    pid_t watcher = plan->target.watcher_pid;
    jg_start_mark_watcher(&plan->start, watcher);
    if (!jg_known(plan->start.watcher_start_ticks) || (watcher != getpid() && watcher != getppid()))
        plan->start.watcher_start_ticks = 0;
    if (!plan->target.attached)
        jg_start_mark_recorder(&plan->start, getpid());
}

struct jg_sampler *jg_sampler_start(struct jg_plan *plan)
{
    struct jg_sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return NULL;
    sampler->plan = plan;
    sampler->started_us = jg_now_us();
    plan->target.note = write_note;
    plan->target.warn = warn;
    plan->target.describe_gpu = describe_gpu;
    plan->target.list_processes = list_processes;
    plan->target.gpus = plan->settings->gpus;
    plan->target.context = sampler;
    plan->start.unix_us = jg_clock_us(CLOCK_REALTIME);
    plan->start.pid = plan->target.main_pid;
    plan->start.uid = geteuid();
    plan->start.host_cpus = jg_host_cpus();
    mark_watcher(plan);
    jg_pace_init(&sampler->pace, plan->settings->interval_us);
    jg_writer_begin(&sampler->writer);
    jg_writer_add_fields(&sampler->writer, JG_RECORD_START, jg_start_fields, &plan->start);
    const struct jg_labels *labels = plan->settings->labels;
    if (labels && !jg_labels_are_empty(labels))
        jg_writer_add_fields(&sampler->writer, JG_RECORD_LABELS, jg_labels_fields, labels);

    struct jg_frame *frame = &sampler->frame;
    sampler->notes = (struct jg_notes){
        .frame = frame, .writer = &sampler->writer, .has_no_summary = plan->settings->quiet};
    sampler->allocation_log = (struct jg_allocation_log){
        .plan = plan, .writer = &sampler->writer, .notes = &sampler->notes};
    jg_allocation_log_open(&sampler->allocation_log);
    if (!plan->target.attached)
        jg_elsewhere_check_command(&plan->target, &plan->start.command);

    sampler->samples_series = jg_frame_add(frame, JG_SAMPLES, JG_RECORDER);
    for (int i = 0; i < COLLECTORS; i++) {
        struct jg_error error;
        sampler->states[i] = collectors[i]->open(&plan->target, frame, &error);
        if (!sampler->states[i])
            write_note(sampler, collectors[i]->name, error.text);
    }
    sampler->own_cpu_series = jg_frame_add(frame, JG_CPU_TIME, JG_RECORDER);
    sampler->processes_series = jg_frame_find(frame, JG_PROCESSES, JG_TREE);
    sampler->limit_log = (struct jg_limit_log){
        .plan = plan, .tree = sampler->states[TREE], .frame = frame, .writer = &sampler->writer};
    jg_limit_log_open(&sampler->limit_log);

    sampler->stacks =
        jg_stacks_open(plan, sampler->states[TREE], frame, &sampler->writer, sampler->started_us);
    struct jg_health *health = &sampler->health;
    health->plan = plan;
    health->stacks = sampler->stacks;
    health->marks = &sampler->marks;
    health->tree = sampler->states[TREE];
    health->frame = frame;
    health->writer = &sampler->writer;
    health->warnings = &sampler->notes.warnings;

    sampler->marks = (struct jg_marks){.plan = plan,
                                       .tree = sampler->states[TREE],
                                       .stacks = sampler->stacks,
                                       .frame = frame,
                                       .writer = &sampler->writer,
                                       .started_us = sampler->started_us};
    jg_marks_open(&sampler->marks);
    jg_health_open(health);

    collect(sampler, true);
    sampler->suspensions = (struct jg_suspensions){
        .log = &sampler->allocation_log, .tree = sampler->states[TREE], .frame = frame};
    jg_suspensions_open(&sampler->suspensions);
    read_own_cpu(sampler);
    sampler->log = (struct jg_sample_log){.tree = sampler->states[TREE],
                                          .frame = frame,
                                          .writer = &sampler->writer,
                                          .marks = &sampler->marks,
                                          .flight = &health->flight};
    jg_sample_log_open(&sampler->log);
    jg_pace_take_regular(&sampler->pace, 0);
    choose_period(sampler, 0);
    return sampler;
}

static void follow_suspensions(struct jg_sampler *sampler, int64_t age_us)
{
    struct jg_health *health = &sampler->health;
    jg_suspensions_follow(&sampler->suspensions, age_us, sampler->period_us);
    jg_actions_postpone(&health->actions, sampler->suspensions.total_us - health->suspended_us);
    health->is_suspended = sampler->suspensions.is_suspended;
    health->suspended_us = sampler->suspensions.total_us;
}

static void take_sample(struct jg_sampler *sampler, enum jg_sample_kind sample_kind)
{
    struct jg_frame *frame = &sampler->frame;
    jg_marks_prepare(&sampler->marks,
                     sample_kind == JG_SAMPLE_EXTRA || sample_kind == JG_SAMPLE_URGENT);
    frame->time_us = jg_now_us() - sampler->started_us;
    frame->is_probe = sample_kind == JG_SAMPLE_PROBE;
    if (sample_kind == JG_SAMPLE_REGULAR)
        jg_pace_take_regular(&sampler->pace, frame->time_us);
    collect(sampler, sample_kind == JG_SAMPLE_URGENT);
    follow_suspensions(sampler, frame->time_us);
    if (sample_kind != JG_SAMPLE_PROBE && sampler->samples % SAMPLES_PER_OWN_CPU == 0)
        read_own_cpu(sampler);
    jg_allocation_log_update(&sampler->allocation_log, false);
    bool urgent = jg_health_check(&sampler->health, false) || sample_kind == JG_SAMPLE_URGENT;
    frame->is_at_brink = jg_health_is_at_brink(&sampler->health);
    jg_stacks_set_brink(sampler->stacks, frame->is_at_brink);
    jg_sample_log_add(&sampler->log, sample_kind, urgent);
    jg_stacks_write(sampler->stacks, sample_kind == JG_SAMPLE_URGENT
                                         ? JG_STACKS_NOW
                                         : sampler->health.stack_urgency);
    choose_period(sampler, frame->time_us);
}

static void probe(struct jg_sampler *sampler)
{
    int64_t age_us = jg_now_us() - sampler->started_us;
    /* Near a limit, what others do to it matters too. */
    bool is_near_limit = jg_health_wanted_us(&sampler->health) <= JG_FIRST_INTERVAL_US;
    bool needs_reading = is_near_limit || jg_allocation_log_is_asking(&sampler->allocation_log) ||
                         jg_stall_watch_is_due(sampler->health.stalls, age_us) ||
                         jg_suspensions_is_late(&sampler->suspensions, age_us, sampler->period_us);
    /* While all known processes sleep, only a reading finds a new daemon. */
    needs_reading |= sampler->sections && sampler->sections->section.is_open;
    if (needs_reading || !sampler->states[TREE] ||
        !jg_tree_skip_probe(sampler->states[TREE], age_us)) {
        take_sample(sampler, JG_SAMPLE_PROBE);
        return;
    }
    follow_suspensions(sampler, age_us);
    choose_period(sampler, age_us);
}

void jg_sampler_tick(struct jg_sampler *sampler)
{
    if (jg_pace_is_regular(&sampler->pace, jg_now_us() - sampler->started_us))
        take_sample(sampler, JG_SAMPLE_REGULAR);
    else
        probe(sampler);
}

void jg_sampler_wake(struct jg_sampler *sampler)
{
    if (sampler->states[TREE])
        jg_tree_wake(sampler->states[TREE], jg_now_us() - sampler->started_us);
    probe(sampler);
}

void jg_sampler_watch_network(struct jg_sampler *sampler)
{
    if (sampler->states[NETWORK])
        jg_network_begin(sampler->states[NETWORK]);
}

void jg_sampler_watch_shm(struct jg_sampler *sampler)
{
    if (sampler->states[TREE])
        jg_tree_watch_shm(sampler->states[TREE]);
}

int jg_sampler_marks_fd(const struct jg_sampler *sampler)
{
    return sampler->marks.inbox.fd;
}

void jg_sampler_receive_marks(struct jg_sampler *sampler)
{
    if (jg_marks_receive(&sampler->marks)) {
        take_sample(sampler, JG_SAMPLE_EXTRA);
    } else if (sampler->marks.wants_probe) {
        sampler->pace.is_hurried = false; /* since phases have a budget of their own */
        take_sample(sampler, JG_SAMPLE_PROBE);
    }
}

void jg_sampler_serve_sections(struct jg_sampler *sampler, struct jg_sections *sections)
{
    sections->tree = sampler->states[TREE];
    sections->stacks = jg_stacks_share(sampler->stacks);
    sampler->sections = sections->tree ? sections : NULL;
    struct jg_section_request request;
    while (sampler->sections && jg_sections_receive(sections, &request)) {
        take_sample(sampler, JG_SAMPLE_PROBE);
        jg_sections_answer(sections, &request);
        choose_period(sampler, sampler->frame.time_us);
    }
}

void jg_sampler_catch_up(struct jg_sampler *sampler, bool writes)
{
    sampler->frame.patience_us = writes || !sampler->has_waited_for_gpus ? LONGEST_GPU_WAIT_US : 0;
    sampler->has_waited_for_gpus = true;
    take_sample(sampler, writes ? JG_SAMPLE_URGENT : JG_SAMPLE_EXTRA);
    sampler->frame.patience_us = 0;
    if (writes)
        jg_sample_log_write_breakdown(&sampler->log);
}

void jg_sampler_rearm(struct jg_sampler *sampler, enum jg_rule rule)
{
    jg_alert_engine_rearm(&sampler->health.engine, rule);
}

const struct jg_frame *jg_sampler_frame(const struct jg_sampler *sampler)
{
    return &sampler->frame;
}

void jg_sampler_take_signal(struct jg_sampler *sampler, int signal, bool is_from_job)
{
    const struct jg_tree *tree = sampler->states[TREE];
    bool is_ignored = tree && jg_signal_asks_to_end(signal) && jg_tree_ignores(tree, signal);
    struct jg_signal record = {jg_now_us() - sampler->started_us, signal,
                               is_from_job ? 1 : JG_UNKNOWN, is_ignored ? 1 : JG_UNKNOWN};
    jg_writer_add_fields(&sampler->writer, JG_RECORD_SIGNAL, jg_signal_fields, &record);
    jg_flight_write(&sampler->health.flight, &sampler->writer);
    take_sample(sampler, JG_SAMPLE_URGENT);
    if (!is_from_job)
        jg_allocation_log_take_signal(&sampler->allocation_log, &record);
}

void jg_sampler_lose_script(struct jg_sampler *sampler)
{
    jg_allocation_log_write_stop(&sampler->allocation_log, jg_now_us() - sampler->started_us,
                                 JG_STOP_SCRIPT_ENDED);
}

void jg_sampler_take_memory(struct jg_sampler *sampler, pid_t pid, int fd)
{
    jg_stacks_take_memory(sampler->stacks, pid, fd);
}

void jg_sampler_note_interruption(struct jg_sampler *sampler)
{
    atomic_store(&sampler->suspensions.interrupted_us, jg_now_us() - sampler->started_us);
}

void jg_sampler_lose_watcher(struct jg_sampler *sampler)
{
    struct jg_target *target = &sampler->plan->target;
    if (sampler->states[TREE])
        jg_tree_lose_watcher(sampler->states[TREE]);
    target->attached = true;
    target->watcher_pid = getpid();
    write_note(sampler, "watcher",
               "jobgauge was killed while the job ran on. From then on the job was recorded as "
               "by `jobgauge attach`.");
    take_sample(sampler, JG_SAMPLE_URGENT);
}

int64_t jg_sampler_period_us(const struct jg_sampler *sampler)
{
    return sampler->period_us;
}

void jg_sampler_finish(struct jg_sampler *sampler, struct jg_end *end,
                       const struct jg_reaped *reaped)
{
    struct jg_frame *frame = &sampler->frame;
    jg_marks_prepare(&sampler->marks, true);
    frame->time_us = jg_now_us() - sampler->started_us;
    frame->patience_us = LONGEST_GPU_WAIT_US;
    frame->is_probe = false;
    frame->is_last = true;
    sampler->marks.is_last_reading = true;
    sampler->marks.job_has_ended = end && end->detached != 1;
    if (reaped && reaped->pid && sampler->states[TREE])
        jg_tree_take_reaped(sampler->states[TREE], reaped);
    collect(sampler, true);
    follow_suspensions(sampler, frame->time_us);
    jg_allocation_log_update(&sampler->allocation_log, true);
    jg_limit_log_finish(&sampler->limit_log, end, reaped, sampler->marks.failure_bytes.spent > 0);
    jg_health_check(&sampler->health, true);
    if (!end || (end->exit_code != 0 && end->block_failed != 0))
        jg_flight_write(&sampler->health.flight, &sampler->writer);
    read_own_cpu(sampler);
    jg_sample_log_finish(&sampler->log);
    jg_stacks_write(sampler->stacks, JG_STACKS_LAST);
    if (!end)
        return;
    end->time_us = jg_or(end->time_us, frame->time_us);
    end->leftover_processes = jg_frame_get(frame, sampler->processes_series);
    JG_AUTO_BUFFER names = {0};
    if (sampler->states[TREE])
        jg_tree_name_running(sampler->states[TREE], JG_NAMED_LEFTOVERS, &names);
    jg_text_copy(end->leftover_names, sizeof end->leftover_names, jg_buffer_text(&names));
}

bool jg_sampler_is_asking(const struct jg_sampler *sampler)
{
    return jg_allocation_log_is_asking(&sampler->allocation_log);
}

void jg_sampler_await_answer(struct jg_sampler *sampler)
{
    jg_allocation_log_await_answer(&sampler->allocation_log);
}

struct jg_buffer *jg_sampler_output(struct jg_sampler *sampler)
{
    return &sampler->writer.out;
}

struct jg_buffer *jg_sampler_warnings(struct jg_sampler *sampler)
{
    return &sampler->notes.warnings;
}

void jg_sampler_free(struct jg_sampler *sampler)
{
    jg_health_close(&sampler->health); /* whose thread borrows from the stacks' */
    jg_stacks_close(sampler->stacks);
    for (int i = 0; i < COLLECTORS; i++) {
        if (sampler->states[i])
            collectors[i]->close(sampler->states[i]);
    }
    jg_marks_close(&sampler->marks);
    jg_limit_log_close(&sampler->limit_log);
    jg_allocation_log_close(&sampler->allocation_log);
    jg_buffer_free(&sampler->notes.warnings);
    jg_writer_free(&sampler->writer);
    jg_sample_log_close(&sampler->log);
    free(sampler);
}
