#include "analysis/job/submission.h"

#include "analysis/job/advise.h"
#include "base/clock.h"
#include "base/text.h"

/* The attempts at one task, so far. */
struct task {
    struct jg_advice advice, last;
    double run_seconds, limit_seconds;
    size_t attempts;
    bool has_failed;
};

struct jg_identity jg_identity_of_job(const struct jg_job *job)
{
    struct jg_identity identity = {0};
    jg_identity_find(&identity, job->details.start, &job->lead->allocation);
    return identity;
}

bool jg_job_may_be_a_part(const struct jg_job *job)
{
    const struct jg_allocation *allocation = &job->lead->allocation;
    /* $JOBGAUGE_JOB_ID may have joined several submissions. */
    JG_EACH_ITEM (rank, &job->ranks, const struct jg_rank) {
        if (strcmp(rank->allocation.job_id, allocation->job_id) != 0)
            return false;
    }
    return job->lead->path && ((allocation->scheduler[0] && allocation->job_id[0]) ||
                               jg_allocation_has_other_ranks(allocation));
}

static int by_attempt_alone(const struct jg_identity *a, const struct jg_identity *b)
{
    int order = JG_COMPARE(a->array_index, b->array_index);
    order = order ? order : strcmp(a->job_id, b->job_id);
    return order ? order : JG_COMPARE(a->restarts, b->restarts);
}

/* Within an attempt, as jg_job_read() wants them. */
static int by_attempt(const void *a, const void *b)
{
    const struct jg_catalog_entry *left = *(const struct jg_catalog_entry *const *)a,
                                  *right = *(const struct jg_catalog_entry *const *)b;
    int order = by_attempt_alone(&left->identity, &right->identity);
    order = order ? order : left->is_nested - right->is_nested;
    return order ? order : JG_COMPARE(left, right);
}

/* Appends a struct jg_catalog_entry for each recording of the submission, sorted by attempt. */
static void find_members(struct jg_buffer *members, const struct jg_catalog *catalog,
                         const struct jg_identity *member)
{
    size_t launch = SIZE_MAX;
    JG_EACH_ITEM (entry, &catalog->entries, const struct jg_catalog_entry) {
        if (!jg_identity_shares_submission(member, member) && member->id[0] &&
            strcmp(entry->identity.id, member->id) == 0)
            launch = entry->job;
    }
    JG_AUTO_BUFFER order = {0};
    JG_EACH_ITEM (entry, &catalog->entries, const struct jg_catalog_entry) {
        if (!entry->is_copy &&
            (entry->job == launch || jg_identity_shares_submission(member, &entry->identity)))
            jg_buffer_add(&order, &entry, sizeof(const struct jg_catalog_entry *));
    }
    jg_buffer_sort(&order, sizeof(const struct jg_catalog_entry *), by_attempt);
    JG_EACH_ITEM (entry, &order, const struct jg_catalog_entry *)
        jg_buffer_add(members, *entry, sizeof **entry);
}

static size_t count_attempt(const struct jg_catalog_entry *entries, size_t most)
{
    size_t count = 1;
    while (count < most && by_attempt_alone(&entries->identity, &entries[count].identity) == 0)
        count++;
    return count;
}

int jg_job_read_attempt(struct jg_job *job, const struct jg_catalog *catalog,
                        const struct jg_identity *member, struct jg_error *error)
{
    JG_AUTO_BUFFER members = {0};
    find_members(&members, catalog, member);
    const struct jg_catalog_entry *entries = JG_ITEMS(&members, struct jg_catalog_entry);
    for (size_t i = 0, total = JG_ITEM_COUNT(&members, struct jg_catalog_entry); i < total; i++) {
        if (by_attempt_alone(&entries[i].identity, member) == 0)
            return jg_job_read(job, entries + i, count_attempt(entries + i, total - i), error);
    }
    *job = (struct jg_job){0};
    return jg_refuse(error, "cannot read the recordings of job %s", member->job_id);
}

static const struct jg_rank *rank_that_explains(const struct jg_step *step)
{
    const struct jg_rank *best = step->ranks.ranks[0];
    for (size_t i = 1; i < step->ranks.count; i++) {
        const struct jg_rank *rank = step->ranks.ranks[i];
        if (isnan(best->failed_after)
                ? !isnan(rank->failed_after) || best->outcome.kind == JG_OUTCOME_SUCCESS
                : rank->started_at + rank->failed_after < best->started_at + best->failed_after)
            best = rank;
    }
    return best;
}

static void list_steps(struct jg_buffer *steps, const struct jg_job *job)
{
    JG_EACH_ITEM (step, &job->steps, const struct jg_step) {
        const struct jg_rank *rank = rank_that_explains(step);
        struct jg_submitted_step listed = {
            .path = rank->path,
            .array_index = rank->allocation.array_index,
            .restarts = jg_max(rank->allocation.restarts, 0),
            .outcome = rank->outcome.kind,
            .exit_code = rank->outcome.exit_code,
            .signal = rank->outcome.signal,
            .rank_count = step->ranks.count,
            .started_at = step->started_at,
            .wall_seconds = step->totals.wall_seconds,
            .cpu_seconds = step->totals.tree.cpu_seconds,
            .peak_bytes = step->totals.tree.peak_bytes,
        };
        jg_text_copy(listed.job_id, sizeof listed.job_id, rank->allocation.job_id);
        jg_text_copy(listed.name, sizeof listed.name, step->name);
        jg_text_copy(listed.command, sizeof listed.command, rank->command);
        jg_buffer_add(steps, &listed, sizeof listed);
    }
}

const struct jg_buffer *jg_submitted_steps(struct jg_buffer *storage, const struct jg_job *job)
{
    if (job->submission && job->submission->task_count > 0)
        return &job->submission->steps;
    list_steps(storage, job);
    return storage;
}

static void add_attempt(struct task *task, const struct jg_job *attempt)
{
    if (task->attempts++ == 0)
        task->advice = jg_advice_unknown();
    task->last = jg_advise(attempt);
    jg_advice_cover(&task->advice, &task->last);
    task->run_seconds = jg_sum(task->run_seconds, task->last.run_seconds);
    task->limit_seconds = attempt->limits.seconds;
    task->has_failed = !isnan(attempt->lead->failed_after);
}

/* A requeued task that got to its end has shown its needs. It may have gone on from a checkpoint,
 * so its attempts' times add up, but to no more than the limit, which was enough and is allowed. */
static struct jg_advice advise_task(const struct task *task)
{
    struct jg_advice advice = task->advice;
    advice.withheld = task->last.withheld;
    if (task->attempts == 1 || task->last.is_lower_bound)
        return advice;
    double seconds =
        jg_at_most(jg_with_margin(task->run_seconds, JG_TIME_MARGIN_PERCENT), task->limit_seconds);
    advice.seconds = jg_larger(task->last.seconds, jg_round_up_time(seconds));
    advice.nodes = task->last.nodes;
    advice.used_nodes = task->last.used_nodes;
    advice.gpus = task->last.gpus;
    advice.is_lower_bound = advice.met_limit = advice.keeps_time = false;
    return advice;
}

static bool tells_more(const struct task *task, const struct task *other)
{
    if (other->attempts == 0 || task->has_failed != other->has_failed)
        return other->attempts == 0 || task->has_failed;
    return task->advice.memory_bytes > other->advice.memory_bytes;
}

static bool is_whole_attempt(const struct jg_job *job, const struct jg_catalog_entry *entries,
                             size_t count)
{
    bool has_lead = false;
    for (size_t i = 0; job && i < count; i++)
        has_lead |= strcmp(entries[i].identity.id, job->lead->id) == 0;
    return has_lead && JG_ITEM_COUNT(&job->ranks, struct jg_rank) == count;
}

static void read_attempt(struct jg_submission *submission, struct task *task,
                         const struct jg_catalog_entry *entries, size_t count,
                         const struct jg_job *known)
{
    JG_AUTO_JOB read = {0};
    struct jg_error ignored;
    const struct jg_job *attempt = is_whole_attempt(known, entries, count) ? known : &read;
    if (attempt == &read &&
        jg_job_read_with(&read, entries, count, known ? known->lead_digest : NULL, &ignored) < 0) {
        submission->is_cut_short = true;
        return;
    }
    add_attempt(task, attempt);
    list_steps(&submission->steps, attempt);
    submission->attempt_count++;
    JG_EACH_ITEM (step, &attempt->steps, const struct jg_step)
        submission->lacks_ranks |= jg_step_lacks_ranks(step);
    submission->array_tasks =
        jg_max(submission->array_tasks, attempt->lead->allocation.array_tasks);
}

bool jg_submission_read(struct jg_submission *submission, const struct jg_catalog *catalog,
                        const struct jg_identity *member, const struct jg_job *known)
{
    *submission = (struct jg_submission){
        .member = *member, .advice = jg_advice_unknown(), .array_tasks = JG_UNKNOWN};
    JG_AUTO_BUFFER members = {0};
    find_members(&members, catalog, member);
    const struct jg_catalog_entry *entries = JG_ITEMS(&members, struct jg_catalog_entry);
    size_t total = JG_ITEM_COUNT(&members, struct jg_catalog_entry), withheld = 0;
    struct task task = {0}, telling = {0};
    for (size_t first = 0, count; first < total; first += count) {
        const struct jg_identity *identity = &entries[first].identity;
        count = count_attempt(entries + first, total - first);
        read_attempt(submission, &task, entries + first, count, known);
        if (task.attempts == 0 ||
            (first + count < total &&
             strcmp(identity->job_id, entries[first + count].identity.job_id) == 0))
            continue;
        struct jg_advice advice = advise_task(&task);
        jg_advice_cover(&submission->advice, &advice);
        withheld += advice.withheld != JG_NOT_WITHHELD;
        submission->task_count++;
        if (tells_more(&task, &telling)) {
            telling = task;
            submission->telling = *identity;
        }
        task = (struct task){0};
    }
    if (withheld == submission->task_count)
        submission->advice.withheld = JG_WITHHELD_ELSEWHERE;
    return submission->task_count > 0;
}

bool jg_has_running_ranks(const struct jg_submission *submission, const struct jg_job *own)
{
    JG_EACH_ITEM (step, &submission->steps, const struct jg_submitted_step) {
        if (step->outcome == JG_OUTCOME_RUNNING && step->rank_count > 1 &&
            strcmp(step->job_id, own->lead->allocation.job_id) == 0)
            return true;
    }
    return false;
}

void jg_job_join(struct jg_job *job, const struct jg_submission *submission)
{
    struct jg_advice advice = submission->task_count > 0 ? submission->advice : jg_advise(job);
    advice.is_lower_bound |=
        submission->is_cut_short || (int64_t)submission->task_count < submission->array_tasks;
    if (submission->is_cut_short)
        advice.nodes = jg_larger(advice.nodes, jg_real(job->lead->allocation.nodes));
    job->submission = submission;
    jg_job_take_advice(job, &advice);
}

void jg_submission_free(struct jg_submission *submission)
{
    jg_buffer_free(&submission->steps);
}
