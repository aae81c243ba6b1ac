#include "analysis/job/read.h"

#include <errno.h>

#include "analysis/digest/digest.h"
#include "analysis/findings/findings.h"
#include "analysis/job/advise.h"
#include "analysis/job/blame.h"
#include "analysis/job/caveats.h"
#include "analysis/job/lists.h"
#include "analysis/job/merge.h"
#include "analysis/job/merge_code.h"
#include "analysis/job/spread.h"
#include "analysis/job/stall.h"
#include "analysis/job/stragglers.h"
#include "analysis/outcome/judge.h"
#include "base/text.h"

/* Reading a growing recording in batches keeps that code out of most of the recorder's ticks, where
 * caches are cold. */
enum {
    BATCH_BYTES = 4096
};

/* Takes all that the job needs of a recording that is not its lead. */
static void add_rank(struct jg_job *job, const struct jg_digest *digest,
                     const struct jg_catalog_entry *entry)
{
    if (!jg_buffer_reserve(&job->ranks, sizeof(struct jg_rank)))
        return;
    JG_AUTO_BUFFER gpus = {0};
    JG_AUTO_BUFFER allocators = {0};
    jg_gpu_uses_find(&gpus, digest);
    jg_allocator_uses_find(&allocators, digest);
    struct jg_summary summary = {jg_totals_find(digest), gpus, allocators};
    struct jg_outcome outcome;
    struct jg_rank rank;
    jg_outcome_find(&outcome, digest);
    bool is_nested = entry->is_nested && job->rank_count > 0;
    struct jg_buffer findings = {0};
    if (!is_nested)
        jg_findings_find(&findings, digest, &summary, &outcome);
    jg_rank_make(&rank, digest, &summary, &outcome, &findings);
    rank.path = entry->path;
    rank.launch = entry->job;
    rank.is_nested = is_nested;
    jg_buffer_add(&job->ranks, &rank, sizeof rank);
    if (rank.is_nested)
        return;

    jg_merge_code(job, digest, &findings);
    jg_merge_stalls(job, digest);
    JG_EACH_ITEM (finding, &findings, const struct jg_finding)
        jg_findings_add(&job->findings, finding);
    jg_findings_free(&findings);
    bool is_running = outcome.kind == JG_OUTCOME_RUNNING;
    size_t index = job->rank_count++;
    job->is_running |= is_running;
    job->damaged_count += rank.is_damaged;
    job->launch_count +=
        index == 0 || JG_ITEMS(&job->ranks, struct jg_rank)[index - 1].launch != rank.launch;
    jg_phase_sums_add(&job->phase_sums, digest, index, is_running);
    jg_merge_gpus(&job->gpus, &summary.gpus, &JG_ITEMS(&job->ranks, struct jg_rank)[index]);
    jg_merge_process_names(&job->process_names, digest);
    jg_merge_notes(&job->notes, digest, index);
    jg_merge_alerts(&job->alerts, &job->code.table, digest);
}

static struct jg_rank_set sort_ranks(struct jg_job *job, struct jg_buffer *storage,
                                     jg_rank_order *order)
{
    for (size_t i = 0; i < job->rank_count; i++)
        jg_buffer_add(storage, &(struct jg_rank *){JG_ITEMS(&job->ranks, struct jg_rank) + i},
                      sizeof(struct jg_rank *));
    jg_rank_set_sort(jg_rank_set_of(storage), order);
    return jg_rank_set_of(storage);
}

static void find_hosts(struct jg_job *job)
{
    job->totals = jg_totals_unknown();
    struct jg_rank_set left = sort_ranks(job, &job->ranks_by_host, jg_ranks_by_cgroup);
    while (left.count > 0) {
        struct jg_host host = jg_host_of(jg_rank_set_take(&left, jg_ranks_by_host));
        jg_merge_add_host(&job->totals, &host.totals);
        jg_buffer_add(&job->hosts, &host, sizeof host);
    }
    job->host_count = JG_ITEM_COUNT(&job->hosts, struct jg_host);
    JG_EACH_ITEM (host, &job->hosts, const struct jg_host)
        job->lead_host = strcmp(host->name, job->lead->host) == 0 ? host : job->lead_host;
}

static bool is_fuller(const struct jg_host *host, const struct jg_host *other)
{
    bool is_limited = jg_limits_memory(&host->limits);
    if (is_limited != jg_limits_memory(&other->limits))
        return is_limited;
    double scale = is_limited ? other->limits.memory_bytes / host->limits.memory_bytes : 1;
    return host->totals.tree.peak_bytes * scale > jg_larger(other->totals.tree.peak_bytes, 0);
}

static void add_up_limits(struct jg_job *job)
{
    job->limits = job->lead_host->limits;
    job->fullest_host = job->lead_host;
    JG_EACH_ITEM (host, &job->hosts, const struct jg_host) {
        if (host != job->lead_host)
            jg_limits_add_host(&job->limits, &host->limits);
        if (is_fuller(host, job->fullest_host))
            job->fullest_host = host;
        if (jg_limit_is_fuller(&host->own_memory, &job->own_memory))
            job->own_memory = host->own_memory;
        if (jg_limit_is_fuller(&host->time, &job->time))
            job->time = host->time;
    }
}

static int by_start(const void *a, const void *b)
{
    return jg_compare_doubles(&((const struct jg_step *)a)->started_at,
                              &((const struct jg_step *)b)->started_at);
}

static void find_steps(struct jg_job *job)
{
    struct jg_rank_set left = sort_ranks(job, &job->ranks_by_step, jg_ranks_by_step);
    while (left.count > 0) {
        struct jg_step step = {.ranks = jg_rank_set_take(&left, jg_ranks_by_step),
                               .started_at = NAN};
        const struct jg_allocation *allocation = &step.ranks.ranks[0]->allocation;
        if (jg_known(allocation->step_id))
            snprintf(step.name, sizeof step.name, "%lld", (long long)allocation->step_id);
        else
            jg_text_copy(step.name, sizeof step.name, allocation->launch);
        jg_rank_set_find_spans(step.ranks);
        for (size_t i = 0; i < step.ranks.count; i++)
            step.started_at = jg_smaller(step.started_at, step.ranks.ranks[i]->started_at);
        jg_buffer_add(&job->steps, &step, sizeof step);
    }
    jg_buffer_sort(&job->steps, sizeof(struct jg_step), by_start);
}

static void add_up_steps(struct jg_job *job)
{
    JG_EACH_ITEM (step, &job->steps, struct jg_step) {
        bool is_only = step->ranks.count == job->rank_count;
        step->totals = is_only ? job->totals : jg_merge_ranks(step->ranks);
        for (size_t i = 0; i < step->ranks.count && !is_only; i++)
            step->ranks.ranks[i]->step = step->name;
    }
}

/* Once all ranks are added and the lead is chosen. Returns false without memory. */
static bool finish(struct jg_job *job, const struct jg_digest *lead_digest, bool is_sure,
                   bool is_of_folder)
{
    job->lead_digest = lead_digest;
    jg_details_find(&job->details, lead_digest);
    find_steps(job);
    find_hosts(job);
    if (!job->lead_host)
        return false;
    add_up_limits(job);
    add_up_steps(job);
    jg_phase_sums_finish(&job->phase_sums, &job->phases);
    if (job->rank_count > 1)
        jg_thin_alerts(&job->alerts);
    jg_find_spreads(job);
    jg_find_missing_ranks(job, is_of_folder);
    if (job->launch_count == 1)
        jg_find_stragglers(job);
    struct jg_outcome own;
    jg_outcome_find(&own, lead_digest);
    job->outcome = jg_blame_ranks(job, &own, is_sure);
    jg_merge_code_finish(job, lead_digest);
    jg_find_stall(job);
    struct jg_advice advice = jg_advise(job);
    jg_job_take_advice(job, &advice);
    jg_caveats_find(job);
    return true;
}

/* Digests are large, so only the first is kept, and another lead's is read again. */
static const struct jg_digest *digest_of_lead(struct jg_job *job, const struct jg_digest *at_hand,
                                              struct jg_error *error)
{
    if (at_hand && strcmp(job->lead->id, at_hand->start.id) == 0)
        return at_hand;
    if (job->lead != JG_ITEMS(&job->ranks, struct jg_rank)) {
        jg_digest_free(&job->owned_digest);
        jg_digest_read(&job->owned_digest, job->lead->path, error);
    }
    return job->owned_digest;
}

int jg_job_read_with(struct jg_job *job, const struct jg_catalog_entry *entries, size_t count,
                     const struct jg_digest *at_hand, struct jg_error *error)
{
    *job = (struct jg_job){0};
    for (size_t i = 0; i < count; i++) {
        JG_AUTO_DIGEST digest = NULL;
        bool is_at_hand = at_hand && strcmp(entries[i].identity.id, at_hand->start.id) == 0;
        if (entries[i].is_copy)
            continue;
        if (!is_at_hand && jg_digest_read(&digest, entries[i].path, error) < 0) {
            jg_buffer_add_string(&job->complaints, "%s", error->text);
            continue;
        }
        add_rank(job, is_at_hand ? at_hand : digest, &entries[i]);
        if (JG_ITEM_COUNT(&job->ranks, struct jg_rank) == 1 && !job->owned_digest) {
            job->owned_digest = digest;
            digest = NULL;
        }
    }
    if (job->rank_count == 0)
        return job->complaints.size > 0 ? -error->code
                                        : jg_fail(error, ENOMEM, "cannot read %s", entries->path);
    bool is_sure = true;
    job->lead = jg_choose_lead(job, &is_sure);
    const struct jg_digest *lead_digest = digest_of_lead(job, at_hand, error);
    if (!lead_digest)
        return -error->code;
    return finish(job, lead_digest, is_sure, entries->is_of_folder)
               ? 0
               : jg_fail(error, ENOMEM, "cannot read %s", entries->path);
}

int jg_job_read(struct jg_job *job, const struct jg_catalog_entry *entries, size_t count,
                struct jg_error *error)
{
    return jg_job_read_with(job, entries, count, NULL, error);
}

bool jg_job_of_digests(struct jg_job *job, const struct jg_catalog_entry *entries,
                       const struct jg_digest *const *digests, size_t count)
{
    *job = (struct jg_job){0};
    for (size_t i = 0; i < count; i++) {
        if (digests[i] && !entries[i].is_copy)
            add_rank(job, digests[i], &entries[i]);
    }
    if (job->rank_count == 0)
        return false;
    bool is_sure;
    job->lead = jg_choose_lead(job, &is_sure);
    size_t lead = 0;
    while (lead + 1 < count && entries[lead].path != job->lead->path)
        lead++;
    return finish(job, digests[lead], is_sure, entries->is_of_folder);
}

bool jg_job_of_one(struct jg_job *job, const struct jg_digest *digest, const char *path)
{
    return jg_job_of_digests(job, &(struct jg_catalog_entry){.path = (char *)path}, &digest, 1);
}

void jg_growing_recording_catch_up(struct jg_growing_recording *recording)
{
    struct jg_error ignored;
    if (!recording->digest)
        recording->digest = jg_digest_new();
    if (recording->digest)
        jg_reader_feed(&recording->digest->reader, recording->unread.data, recording->unread.size,
                       &ignored);
    jg_buffer_clear(&recording->unread);
}

void jg_growing_recording_add(struct jg_growing_recording *recording, const void *bytes,
                              size_t size)
{
    jg_buffer_add(&recording->unread, bytes, size);
    if (recording->unread.size > BATCH_BYTES)
        jg_growing_recording_catch_up(recording);
}

bool jg_job_of_growing(struct jg_job *job, struct jg_growing_recording *recording, const char *path)
{
    *job = (struct jg_job){0};
    jg_growing_recording_catch_up(recording);
    return recording->digest && jg_job_of_one(job, recording->digest, path);
}

void jg_job_free(struct jg_job *job)
{
    jg_findings_free(&job->findings);
    jg_details_free(&job->details);
    jg_code_free(&job->code);
    jg_job_stall_free(&job->stall);
    jg_digest_free(&job->owned_digest);
    JG_EACH_ITEM (rank, &job->ranks, struct jg_rank)
        jg_rank_free(rank);
    struct jg_buffer *buffers[] = {
        &job->ranks,   &job->hosts,           &job->steps,         &job->gpus,
        &job->phases,  &job->phase_sums.sums, &job->process_names, &job->alerts,
        &job->caveats, &job->stragglers,      &job->missing,       &job->complaints,
        &job->notes,   &job->ranks_by_host,   &job->ranks_by_step, &job->places};
    for (size_t i = 0; i < JG_COUNT(buffers); i++)
        jg_buffer_free(buffers[i]);
}
