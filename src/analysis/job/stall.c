#include "analysis/job/stall.h"

#include "analysis/digest/digest.h"
#include "analysis/findings/rule_input.h"
#include "analysis/job/stall_finding.h"
#include "analysis/job/stalled_threads.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "recording/blame_text.h"

/* Without the alert, a job that was ended from outside must have stood still for this long. */
#define LEAST_SECONDS_BEFORE_STOP 60.0
/* A rank that has timed out exits within this time, and its launcher stops the others. */
#define LONGEST_EXIT_SECONDS 30.0
/* The hosts' clocks differ, and a stall's beginning and end are seen late. */
#define SLACK_SECONDS 1.0
/* A stall of this share of the run explains what the job left unused. */
#define EXPLAINING_SHARE 0.2

/* One recording's. Times are seconds since 1970. */
struct part {
    size_t rank;
    double since, until;
    bool is_latest, has_ended;
    bool has_resumed; /* of itself, and not because it was told to stop */
    struct jg_buffer threads;
};

static struct jg_rank *rank_at(const struct jg_job *job, size_t index)
{
    return &JG_ITEMS(&job->ranks, struct jg_rank)[index];
}

static double start_of(const struct jg_rank *rank)
{
    return jg_larger(rank->started_at, 0);
}

static bool was_signalled(const struct jg_digest *digest, int64_t from_us, int64_t to_us)
{
    bool was = false;
    JG_EACH_ITEM (signal, &digest->signals, const struct jg_signal)
        was |= jg_signal_asks_to_end(signal->signal) && signal->time_us >= from_us &&
               signal->time_us <= to_us;
    JG_EACH_ITEM (alert, &digest->alerts, const struct jg_alert)
        was |= jg_known(alert->signal) && alert->time_us >= from_us && alert->time_us <= to_us;
    return was;
}

static void add_part(struct jg_job *job, const struct jg_digest *digest,
                     const struct jg_recorded_stall *recorded)
{
    size_t index = JG_ITEM_COUNT(&job->ranks, struct jg_rank) - 1;
    const struct jg_rank *rank = rank_at(job, index);
    const struct jg_stall *stall = &recorded->stall;
    struct part *part = recorded->exists
                            ? jg_buffer_push(&job->stall.parts, &(struct part){0}, sizeof *part)
                            : NULL;
    if (!part)
        return;
    *part = (struct part){
        .rank = index,
        .since = start_of(rank) + jg_seconds(stall->since_us),
        .until =
            start_of(rank) +
            jg_seconds(jg_max(jg_or(stall->ended_us, jg_digest_wall_us(digest)), stall->time_us)),
        .has_resumed = jg_known(stall->resumed_us) &&
                       !was_signalled(digest, stall->since_us, stall->resumed_us),
        .has_ended = jg_known(stall->ended_us),
        .is_latest = recorded == &digest->code.stalls.latest};
    bool is_rank = jg_allocation_has_other_ranks(&rank->allocation);
    JG_EACH_ITEM (thread, &recorded->threads, const struct jg_stalled_thread) {
        struct jg_stalled_thread copy = *thread;
        copy.stack =
            jg_stack_copy(&job->code.table, &digest->code.table, (jg_stack)thread->stack, NULL);
        copy.rank = jg_or(thread->rank, is_rank ? rank->rank : JG_UNKNOWN);
        copy.recording = index;
        jg_buffer_add(&part->threads, &copy, sizeof copy);
    }
}

/* What a rank left unused while it hung, it may need once it runs. */
static void excuse_rank(struct jg_rank *rank, double seconds)
{
    double cores = jg_real(rank->allocation.centicores) / 100 /
                   jg_larger(jg_ranks_sharing_cores(&rank->allocation), 1);
    rank->need.hung_seconds = jg_larger(rank->need.hung_seconds, seconds);
    rank->need.cores = jg_larger(rank->need.cores, cores);
    rank->need.is_lower_bound = true;
    rank->need.is_stalled |= rank->outcome.kind == JG_OUTCOME_RUNNING;
}

void jg_merge_stalls(struct jg_job *job, const struct jg_digest *digest)
{
    add_part(job, digest, &digest->code.stalls.overdue);
    add_part(job, digest, &digest->code.stalls.latest);
    struct jg_rank *rank = rank_at(job, JG_ITEM_COUNT(&job->ranks, struct jg_rank) - 1);
    const struct jg_stall *latest = &digest->code.stalls.latest.stall;
    /* The advice for an array covers this rank too, whichever task the findings are about. */
    if (latest->overdue == 1 && !jg_known(latest->ended_us) &&
        rank->outcome.kind != JG_OUTCOME_SUCCESS && jg_digest_has_alert(digest, "stalled"))
        excuse_rank(rank, jg_seconds(jg_digest_wall_us(digest) - latest->since_us));
    JG_EACH_ITEM (alert, &digest->alerts, const struct jg_alert) {
        double at = start_of(rank) + jg_seconds(alert->time_us);
        bool is_of_stall = strcmp(alert->name, "stalled") == 0;
        job->stall.was_stopped |=
            is_of_stall && jg_known(alert->signal) && rank->outcome.was_stopped_by_alert;
        if (is_of_stall && at >= job->stall.alerted_at) {
            job->stall.alerted_at = at;
            job->stall.alert = *alert;
        }
    }
}

/* What the recordings show of one moment. */
struct moment {
    double since, until;
    bool is_whole; /* every rank stood still, or had ended */
    bool has_ended;
};

static bool covers(const struct part *part, double at)
{
    return part->since <= at + SLACK_SECONDS && at <= part->until + SLACK_SECONDS;
}

/* Replaces the job's threads with those of all ranks that stood still at a time. */
static struct moment gather(struct jg_job *job, double at)
{
    struct moment moment = {NAN, NAN, true, false};
    const struct part *part = JG_ITEMS(&job->stall.parts, struct part);
    const struct part *end = part ? part + JG_ITEM_COUNT(&job->stall.parts, struct part) : NULL;
    jg_buffer_clear(&job->stall.threads);
    for (size_t index = 0; index < job->rank_count; index++) {
        const struct jg_rank *rank = rank_at(job, index);
        const struct part *own = NULL;
        for (; part != end && part->rank == index; part++)
            own = covers(part, at) ? part : own;
        if (own) {
            moment.since = jg_larger(moment.since, own->since);
            moment.until = jg_smaller(moment.until, own->until);
            moment.has_ended |= own->has_ended;
            if (own->threads.size > 0)
                jg_buffer_add(&job->stall.threads, own->threads.data, own->threads.size);
        } else if (jg_allocation_has_other_ranks(&rank->allocation) &&
                   rank->launch == job->lead->launch) {
            bool has_ended = rank->outcome.kind != JG_OUTCOME_RUNNING &&
                             start_of(rank) + rank->totals.wall_seconds <= at;
            moment.is_whole &= has_ended;
            struct jg_stalled_thread ended = jg_ended_rank(rank->rank);
            ended.recording = index;
            if (has_ended)
                jg_buffer_add(&job->stall.threads, &ended, sizeof ended);
        }
    }
    JG_EACH_ITEM (step, &job->steps, const struct jg_step)
        moment.is_whole &= !jg_step_lacks_ranks(step);
    moment.until = jg_larger(moment.until, moment.since);
    return moment;
}

/* Whether the job ended in this stall. */
static bool was_fatal(const struct jg_job *job, const struct moment *moment,
                      const struct jg_suspects *suspects)
{
    const struct jg_rank *lead = job->lead;
    const struct jg_stalled_thread *blamed = jg_suspects_blamed(suspects);
    enum jg_outcome_kind kind = job->outcome.kind;
    double failed_at = start_of(lead) + jg_smaller(lead->failed_after, lead->totals.wall_seconds);
    if (kind == JG_OUTCOME_SUCCESS || kind == JG_OUTCOME_RUNNING || kind == JG_OUTCOME_OOM_KILL ||
        !(failed_at > moment->since && failed_at - moment->until < 2 * LONGEST_EXIT_SECONDS))
        return false;
    if (!blamed || jg_wait_is_for_ranks(jg_stalled_thread_wait(blamed)) || blamed->ended == 1)
        return failed_at - moment->until < LONGEST_EXIT_SECONDS;
    JG_EACH_ITEM (part, &job->stall.parts, const struct part) {
        if (part->rank == blamed->recording && part->is_latest && covers(part, moment->since))
            return !part->has_resumed;
    }
    return false;
}

static bool was_ended_from_outside(const struct jg_outcome *outcome)
{
    return jg_known(outcome->stopped_us) || outcome->kind == JG_OUTCOME_TIME_LIMIT ||
           outcome->kind == JG_OUTCOME_UNKNOWN || outcome->was_stopped_by_alert;
}

/* The rank that failed first only timed out. */
static void change_outcome(struct jg_job *job, const struct moment *moment,
                           const struct jg_suspects *suspects, const char *blame)
{
    const struct jg_stalled_thread *blamed = jg_suspects_blamed(suspects);
    struct jg_outcome *outcome = &job->outcome;
    const struct jg_outcome own = *outcome;
    outcome->evidence_count = 0;
    struct jg_label time = jg_format_duration(moment->until - moment->since);
    if (was_ended_from_outside(outcome))
        jg_outcome_add_evidence(outcome, "It had hung for %s by then.", time.text);
    else
        jg_outcome_add_evidence(outcome, "It hung for %s, until a rank gave up waiting: %s.",
                                time.text, blame);
    outcome->obvious_evidence += outcome->obvious_evidence >= 0;
    for (int i = 0; i < own.evidence_count; i++)
        jg_outcome_add_evidence(outcome, "%s", own.evidence[i]);
    if (!blamed || (blamed->ended == 1 && outcome->where.source != JG_WHERE_SAMPLED))
        return;
    bool are_all_alike =
        suspects->count > 1 && JG_ITEM_COUNT(&suspects->groups, struct jg_suspect_group) == 1;
    outcome->rank = are_all_alike ? JG_UNKNOWN : jg_or(blamed->rank, outcome->rank);
    outcome->where = (struct jg_where){.place = {(jg_stack)blamed->stack, blamed->pid},
                                       .source = JG_WHERE_STALLED,
                                       .grown_bytes = NAN};
    jg_text_copy(outcome->where.name, sizeof outcome->where.name, blamed->name);
}

static void drop_symptoms(struct jg_job *job)
{
    static const char *const symptoms[] = {"cores-unused",      "gpu-unused", "gpu-starved",
                                           "gpu-low-occupancy", "straggler",  "data-wait",
                                           "cpu-oversubscribed"};
    for (size_t i = 0; i < JG_COUNT(symptoms); i++)
        jg_findings_drop(&job->findings, symptoms[i]);
    job->stragglers.size = 0;
}

static void take_moment(struct jg_job *job, const struct moment *moment,
                        const struct jg_suspects *suspects, bool is_fatal)
{
    struct jg_job_stall *stall = &job->stall;
    double start = NAN;
    for (size_t i = 0; i < job->rank_count; i++)
        start = jg_smaller(start, start_of(rank_at(job, i)));
    stall->start_seconds = moment->since - start;
    stall->seconds = moment->until - moment->since;
    JG_AUTO_BUFFER blame = {0};
    jg_describe_blame(&blame, suspects, &job->code.table);
    jg_add_stall_finding(job, suspects, jg_buffer_text(&blame));
    bool is_final = is_fatal || (job->is_running && !moment->has_ended);
    if (is_fatal && (was_ended_from_outside(&job->outcome) || suspects->has_waiting_rank))
        change_outcome(job, moment, suspects, jg_buffer_text(&blame));
    if (is_final || stall->seconds >= EXPLAINING_SHARE * job->totals.wall_seconds)
        drop_symptoms(job);
    JG_EACH_ITEM (thread, &stall->threads, const struct jg_stalled_thread) {
        if (is_final)
            excuse_rank(rank_at(job, thread->recording), stall->seconds);
    }
    /* The last stacks of a job that went on and failed tell of that failure. */
    if (is_final || job->outcome.kind == JG_OUTCOME_SUCCESS)
        jg_show_stalled_threads(job, suspects, moment->until);
}

/* Returns whether the job had a stall at that time. */
static bool judge(struct jg_job *job, double at, bool is_alerted)
{
    struct moment moment = gather(job, at);
    JG_AUTO_SUSPECTS suspects = jg_suspects_find(&job->stall.threads, &job->code.table);
    if (isnan(moment.since))
        return false;
    bool is_fatal = was_fatal(job, &moment, &suspects);
    bool has_timed_out = !was_ended_from_outside(&job->outcome) && jg_suspects_blamed(&suspects) &&
                         suspects.has_waiting_rank && suspects.count > 1;
    bool is_long = moment.until - moment.since >= LEAST_SECONDS_BEFORE_STOP;
    if (!is_alerted && !(is_fatal && moment.is_whole && (has_timed_out || is_long)))
        return false;
    take_moment(job, &moment, &suspects, is_fatal);
    return true;
}

void jg_find_stall(struct jg_job *job)
{
    struct jg_job_stall *stall = &job->stall;
    double latest = NAN;
    JG_EACH_ITEM (part, &stall->parts, const struct part)
        latest = jg_larger(latest, part->since);
    if (latest > stall->alerted_at && judge(job, latest + SLACK_SECONDS, false))
        return;
    if (stall->alert.name[0] && !judge(job, stall->alerted_at, true))
        jg_add_stall_finding_of_alert(job, &stall->alert);
}

void jg_job_stall_free(struct jg_job_stall *stall)
{
    JG_EACH_ITEM (part, &stall->parts, struct part)
        jg_buffer_free(&part->threads);
    jg_buffer_free(&stall->parts);
    jg_buffer_free(&stall->threads);
}
