#include "recorder/stall/watch.h"

#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include "base/budget.h"
#include "base/files.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"
#include "collect/errand.h"
#include "collect/tree/members.h"
#include "recorder/stall/look.h"
#include "recorder/stall/pace.h"
#include "recording/blame_text.h"

/* A GPU below this is idle, and so are its memory and its arithmetic units. */
#define GPU_WORKS_FROM 0.05
/* A rank may time out long before the alert. So ranks that stand still for this long are recorded,
 * unless they have done so before and gone on. */
#define FIRST_SNAPSHOT_US (1500 * JG_MILLISECOND)
/* A job that still runs so long after it has moved again did not die of that stall. */
#define LONGEST_DEATH_US (60 * JG_SECOND)

enum {
    /* Having raised the alert, we tell the other ranks so for this part of the threshold. */
    TELLING_PARTS = 10,
    /* Where some ranks cannot be asked, the alert comes after so many thresholds. */
    THRESHOLDS_IN_DOUBT = 2,
};

struct jg_stall_watch {
    const struct jg_marks *marks;
    struct jg_stall_pace pace;
    int64_t marks_count;
    int64_t since_us; /* the latest progress */
    int64_t seen_us;  /* the latest that the sampler has seen for itself */
    int64_t first_snapshot_us, alerted_us;
    struct jg_stall recorded; /* the latest; its `time_us` is 0 once nothing is left to tell */
    bool is_overdue_recorded, is_gpu_excused;
    char blame[JG_BLAME_BYTES];
    struct jg_budget bytes;

    /* The thread has the request and the looker from when it is woken until it says so. */
    pthread_t thread;
    sem_t wake;
    int timer; /* that wakes the sampler, or -1 */
    bool has_thread, is_looking;
    atomic_bool is_done, must_end;
    struct jg_look_request request;
    struct jg_looker *looker;
};

struct jg_stall_watch *jg_stall_watch_open(const struct jg_marks *marks)
{
    struct jg_stall_watch *watch =
        marks->tree && !*jg_process_root() ? calloc(1, sizeof *watch) : NULL;
    if (!watch)
        return NULL;
    watch->marks = marks;
    watch->timer = -1;
    watch->first_snapshot_us = FIRST_SNAPSHOT_US;
    watch->alerted_us = JG_UNKNOWN;
    /* 4 MiB at once, and 2.5 MiB more in a month. */
    watch->bytes = (struct jg_budget){.most = 4 * JG_MIB, .us_per_unit = JG_SECOND};
    sem_init(&watch->wake, 0, 0);
    return watch;
}

static int64_t threshold_us(const struct jg_stall_watch *watch)
{
    const double seconds = watch->marks->plan->settings->alerts.thresholds[JG_STALLED];
    return (int64_t)(jg_smaller(seconds, 1e9) * JG_SECOND);
}

static bool is_on(const struct jg_stall_watch *watch)
{
    return watch && !watch->marks->plan->settings->alerts.off[JG_STALLED];
}

static void *run(void *context)
{
    struct jg_stall_watch *watch = context;
    struct jg_watched_job *job = &watch->looker->job;
    char path[48];
    struct statx input;
    snprintf(path, sizeof path, "/proc/%d/fd/0", job->main_pid);
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO, &input) == 0)
        job->input_inode = input.stx_ino;
    watch->looker->reader.yama_scope = jg_yama_scope();
    for (bool is_set = false;;) {
        if (sem_wait(&watch->wake) < 0)
            continue; /* it was stopped with the job */
        if (watch->must_end)
            return NULL;
        jg_look(watch->looker, &watch->request);
        const struct jg_look_result *result = &watch->looker->result;
        int64_t due_us = watch->request.since_us + watch->request.threshold_us;
        /* The sampler is to ask again just when the threshold is reached, and to act at once. */
        bool is_wanted = !result->found && (result->began_us < due_us || result->has_snapshot);
        struct itimerspec timer = {
            .it_value = jg_timespec(is_wanted ? watch->marks->started_us + due_us : 0)};
        watch->is_done = true;
        if (is_wanted || is_set)
            timerfd_settime(watch->timer, TFD_TIMER_ABSTIME, &timer, NULL);
        is_set = is_wanted;
    }
}

static bool start_thread(struct jg_stall_watch *watch)
{
    const struct jg_marks *marks = watch->marks;
    struct jg_looker *looker = watch->looker;
    if (!looker && (looker = watch->looker = calloc(1, sizeof *looker))) {
        looker->job.main_pid = marks->plan->target.main_pid;
        looker->result.found = JG_FOUND_DOUBT;
        looker->reader.job = &looker->job;
        looker->reader.plan = marks->plan;
        looker->reader.stacks = jg_stacks_share(marks->stacks);
        looker->reader.is_one_of_ranks =
            jg_allocation_has_other_ranks(&marks->plan->resources.allocation);
        looker->reader.started_us = marks->started_us;
        jg_peers_open(&looker->peers, marks->plan);
        watch->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
        struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = JG_PROBE_EVENT};
        epoll_ctl(marks->plan->target.events_fd, EPOLL_CTL_ADD, watch->timer, &event);
    }
    /* The job may be about to need every task that its limit allows. */
    watch->has_thread = looker && !jg_errands_are_held() &&
                        jg_thread_start(&watch->thread, JG_SMALL_STACK_BYTES, run, watch);
    return watch->has_thread;
}

static void list_processes(struct jg_stall_watch *watch)
{
    const struct jg_members *members = jg_tree_members(watch->marks->tree);
    jg_buffer_clear(&watch->request.processes);
    JG_EACH_MEMBER (member, members) {
        const struct jg_stat *stat = &member->stat;
        struct jg_listed_process process = {
            .key = {member->pid, stat->start_ticks ^ stat->stack_address},
            .parent = stat->parent,
            .clock = member->clock,
            .is_ours = !jg_member_is_of_job(members, member),
            .is_stopped = stat->state == 'T' || stat->state == 't',
            .virtual_bytes = stat->virtual_bytes};
        jg_text_copy(process.name, sizeof process.name, stat->name);
        if (jg_member_is_alive(member))
            jg_buffer_add(&watch->request.processes, &process, sizeof process);
    }
}

static bool is_open(const struct jg_stall_watch *watch)
{
    return watch->recorded.time_us > 0;
}

static void ask_for_look(struct jg_stall_watch *watch, int64_t now_us)
{
    const struct jg_plan *plan = watch->marks->plan;
    struct jg_look_request *request = &watch->request;
    int64_t quiet_us = now_us - watch->since_us;
    bool is_recorded = is_open(watch) && watch->recorded.since_us == watch->since_us;
    request->only_answers = watch->seen_us > watch->pace.looked_us && !is_open(watch);
    watch->pace.looked_us = now_us;
    if ((request->only_answers && !jg_allocation_has_other_ranks(&plan->resources.allocation)) ||
        (!watch->has_thread && !start_thread(watch)))
        return;
    request->threshold_us = threshold_us(watch);
    request->since_us = watch->since_us;
    request->has_watcher = plan->ask_for_call && !plan->target.attached;
    request->stays_quiet = jg_known(watch->alerted_us) &&
                           now_us - watch->alerted_us < request->threshold_us / TELLING_PARTS;
    request->follows_suspects = is_open(watch);
    request->snapshot = JG_NO_SNAPSHOT;
    if (quiet_us >= request->threshold_us && !watch->is_overdue_recorded)
        request->snapshot = JG_SNAPSHOT;
    else if (quiet_us >= watch->first_snapshot_us && !is_recorded)
        request->snapshot = JG_SNAPSHOT_OF_RANKS;
    list_processes(watch);
    watch->is_done = false;
    watch->is_looking = true;
    sem_post(&watch->wake);
}

static void write_stall(struct jg_stall_watch *watch)
{
    jg_writer_add_fields(watch->marks->writer, JG_RECORD_STALL, jg_stall_fields, &watch->recorded);
}

static void write_snapshot(struct jg_stall_watch *watch, const struct jg_look_result *result)
{
    const struct jg_marks *marks = watch->marks;
    const struct jg_stack_table *table = &watch->looker->job.table;
    bool is_overdue = result->began_us - watch->since_us >= watch->request.threshold_us;
    watch->is_overdue_recorded = is_overdue;
    JG_AUTO_SUSPECTS suspects = jg_suspects_find(&result->threads, table);
    JG_AUTO_BUFFER blame = {0};
    jg_describe_blame(&blame, &suspects, table);
    jg_text_copy(watch->blame, sizeof watch->blame, jg_buffer_text(&blame));
    bool has_room = jg_budget_left(&watch->bytes, result->began_us) > 0;
    int64_t before = marks->writer->total_bytes;
    watch->recorded = (struct jg_stall){.time_us = result->began_us,
                                        .since_us = watch->since_us,
                                        .threads = 0,
                                        .overdue = is_overdue ? 1 : JG_UNKNOWN,
                                        .ended_us = JG_UNKNOWN,
                                        .resumed_us = JG_UNKNOWN};
    if (has_room)
        watch->recorded.threads =
            (int64_t)JG_ITEM_COUNT(&result->threads, struct jg_stalled_thread);
    write_stall(watch);
    JG_EACH_ITEM (thread, &result->threads, const struct jg_stalled_thread) {
        if (!has_room)
            break;
        struct jg_stalled_thread row = *thread;
        row.stack =
            row.stack ? jg_stacks_define(marks->stacks, table, (jg_stack)row.stack) : JG_UNKNOWN;
        jg_writer_add_fields(marks->writer, JG_RECORD_STALLED_THREAD, jg_stalled_thread_fields,
                             &row);
    }
    watch->bytes.spent += marks->writer->total_bytes - before;
    watch->recorded.threads = JG_UNKNOWN;
}

static void take_progress(struct jg_stall_watch *watch, int64_t time_us)
{
    if (is_open(watch) && !jg_known(watch->recorded.ended_us)) {
        watch->recorded.ended_us = time_us;
        write_stall(watch);
        /* So that a job which often waits that long is recorded only a few times. */
        watch->first_snapshot_us =
            jg_max(watch->first_snapshot_us, (time_us - watch->since_us) * 5 / 4);
    }
    watch->since_us = jg_max(watch->since_us, time_us);
    watch->is_overdue_recorded = false;
}

static void follow_suspects(struct jg_stall_watch *watch, const struct jg_look_result *result)
{
    struct jg_stall *recorded = &watch->recorded;
    if (!is_open(watch) || !jg_known(recorded->ended_us))
        return;
    /* Once a process has died, the others move because their launcher stops them. */
    if (!result->has_lost_process &&
        (result->has_suspect_moved || result->began_us - recorded->ended_us > LONGEST_DEATH_US)) {
        recorded->resumed_us = result->began_us;
        write_stall(watch);
    }
    if (result->has_lost_process || jg_known(recorded->resumed_us))
        recorded->time_us = 0;
}

static void judge_stall(struct jg_stall_watch *watch, struct jg_episode *episode,
                        const struct jg_alert_context *judge, const struct jg_look_result *result)
{
    int64_t quiet_us = result->began_us - watch->since_us, least_us = threshold_us(watch);
    bool is_unsure = result->peers == JG_PEERS_UNSEEN;
    bool begins = watch->is_overdue_recorded && result->peers != JG_PEERS_BUSY &&
                  quiet_us >= (is_unsure ? THRESHOLDS_IN_DOUBT : 1) * least_us;
    struct jg_alert_condition condition = {JG_STALLED, "", begins, quiet_us < least_us, is_unsure};
    if (!jg_episode_begins(episode, judge, condition))
        return;
    watch->alerted_us = result->began_us;
    jg_episode_raise(episode, judge, "%s made no progress for %s%s: %s.",
                     is_unsure ? "The ranks here have" : "The job has",
                     jg_format_duration(jg_seconds(quiet_us)).text,
                     is_unsure ? ", and the others could not be asked" : "", watch->blame);
}

static const struct jg_look_result *take_result(struct jg_stall_watch *watch)
{
    if (!watch->is_looking || !watch->is_done)
        return NULL;
    const struct jg_look_result *result = &watch->looker->result;
    watch->is_looking = false;
    watch->is_gpu_excused = result->is_gpu_excused;
    if (result->found && !watch->request.only_answers)
        take_progress(watch, result->ended_us);
    else if (result->has_snapshot && watch->request.since_us == watch->since_us)
        write_snapshot(watch, result);
    follow_suspects(watch, result);
    watch->pace.is_in_doubt = result->found == JG_FOUND_DOUBT;
    watch->pace.has_ranks = result->has_ranks;
    /* A snapshot costs far more than the looks after it. */
    watch->pace.cost_us = result->has_snapshot ? watch->pace.cost_us : result->cost_us;
    return result;
}

static double gpu_reading(const struct jg_frame *frame, enum jg_metric metric, const char *device)
{
    return jg_frame_value(frame, jg_frame_find_on(frame, metric, device));
}

/* A kernel that waits for other ranks keeps its GPU busy, but touches no memory. */
static bool has_busy_gpu(const struct jg_stall_watch *watch, bool must_work)
{
    static const enum jg_metric work[] = {JG_GPU_MEMORY_UTIL,   JG_GPU_DRAM_ACTIVE,
                                          JG_GPU_TENSOR_ACTIVE, JG_GPU_FP64_ACTIVE,
                                          JG_GPU_FP32_ACTIVE,   JG_GPU_FP16_ACTIVE};
    const struct jg_frame *frame = watch->marks->frame;
    JG_EACH_ITEM (gpu, &watch->marks->plan->gpus, const struct jg_gpu_record) {
        double busy = gpu_reading(frame, JG_GPU_JOB_UTIL, gpu->device), working = NAN;
        busy = isnan(busy) ? gpu_reading(frame, JG_GPU_UTIL, gpu->device) : busy;
        for (size_t i = 0; i < JG_COUNT(work) && must_work && busy >= GPU_WORKS_FROM; i++)
            working = jg_larger(working, gpu_reading(frame, work[i], gpu->device));
        if (busy >= GPU_WORKS_FROM && (!must_work || working >= GPU_WORKS_FROM))
            return true;
    }
    return false;
}

static struct jg_stall_pace_input pace_input(const struct jg_stall_watch *watch, int64_t now_us)
{
    return (struct jg_stall_pace_input){now_us, watch->since_us, threshold_us(watch),
                                        is_open(watch)};
}

void jg_stall_watch_update(struct jg_stall_watch *watch, struct jg_episode *episode,
                           const struct jg_alert_context *judge, bool was_suspended)
{
    if (!is_on(watch))
        return;
    const struct jg_frame *frame = watch->marks->frame;
    int64_t now_us = frame->time_us, marks_count = jg_marks_count(watch->marks);
    bool has_result = watch->is_looking && watch->is_done;
    bool reads_gpus = !frame->is_probe || has_result;
    if (was_suspended || marks_count != watch->marks_count ||
        (reads_gpus && has_busy_gpu(watch, true)))
        take_progress(watch, watch->seen_us = now_us);
    watch->marks_count = marks_count;
    const struct jg_look_result *result = take_result(watch);
    if (reads_gpus && !watch->is_gpu_excused && has_busy_gpu(watch, false))
        take_progress(watch, now_us);
    if (result && !was_suspended)
        judge_stall(watch, episode, judge, result);
    if (!watch->is_looking && jg_stall_pace_is_due(&watch->pace, pace_input(watch, now_us)))
        ask_for_look(watch, now_us);
}

int64_t jg_stall_watch_gap_us(const struct jg_stall_watch *watch)
{
    return is_on(watch) ? jg_longest_look_gap_us(threshold_us(watch)) : INT64_MAX;
}

bool jg_stall_watch_is_due(const struct jg_stall_watch *watch, int64_t now_us)
{
    if (!is_on(watch))
        return false;
    bool has_news = watch->is_looking && watch->is_done && watch->looker->result.has_snapshot;
    bool is_late =
        now_us - watch->pace.looked_us >= jg_pause_for_period(jg_stall_watch_gap_us(watch));
    return has_news || jg_stall_pace_reaches_threshold(&watch->pace, pace_input(watch, now_us)) ||
           (is_late && jg_stall_pace_is_due(&watch->pace, pace_input(watch, now_us)));
}

void jg_stall_watch_finish(struct jg_stall_watch *watch)
{
    if (!watch || !watch->looker)
        return;
    take_result(watch);
    jg_peers_leave(&watch->looker->peers);
}

void jg_stall_watch_close(struct jg_stall_watch *watch)
{
    if (!watch)
        return;
    watch->must_end = true;
    sem_post(&watch->wake);
    if (watch->has_thread)
        pthread_join(watch->thread, NULL);
    if (watch->looker)
        jg_looker_free(watch->looker);
    jg_buffer_free(&watch->request.processes);
    jg_close(&watch->timer);
    free(watch->looker);
    free(watch);
}
