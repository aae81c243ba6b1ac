#include "analysis/job/job.h"

#include <errno.h>

#include "analysis/findings/rules.h"
#include "analysis/job/caveats.h"
#include "base/units.h"

static struct jg_rank *ranks_of(const struct jg_job *job)
{
    return JG_ITEMS(&job->ranks, struct jg_rank);
}

static void add_rank(struct jg_job *job, const struct jg_summary *summary, bool is_nested)
{
    struct jg_rank rank;
    jg_rank_make(&rank, summary);
    rank.is_nested = is_nested && job->outer_count > 0;
    jg_buffer_add(&job->ranks, &rank, sizeof rank);
    if (job->ranks.failed)
        jg_rank_free(&rank);
    if (job->ranks.failed || rank.is_nested)
        return;
    job->damaged_count += rank.is_damaged;
    jg_lists_add(&job->lists, summary, job->outer_count++);
}

static const struct jg_rank *choose_lead(const struct jg_job *job, bool *is_sure)
{
    const struct jg_rank *ranks = ranks_of(job);
    int first = jg_find_first_failure(ranks, job->outer_count, is_sure);
    if (first >= 0)
        return &ranks[first];
    *is_sure = true;
    static const enum jg_outcome_kind kinds[] = {JG_OUTCOME_RUNNING, JG_OUTCOME_UNKNOWN};
    for (size_t kind = 0; kind < JG_COUNT(kinds); kind++) {
        for (size_t i = 0; i < job->outer_count; i++) {
            if (ranks[i].outcome.kind == kinds[kind])
                return &ranks[i];
        }
    }
    return ranks;
}

/* A launcher's recording knows that a process failed, and the ranks' own know which. */
static void ask_the_nested(struct jg_job *job)
{
    struct jg_outcome *outcome = &job->summary.outcome;
    const struct jg_rank *nested = ranks_of(job) + job->outer_count;
    bool is_sure;
    int first = jg_find_first_failure(
        nested, JG_ITEM_COUNT(&job->ranks, struct jg_rank) - job->outer_count, &is_sure);
    /* Of several launchers, as one torchrun to a node, the lead must be the one that started it. */
    bool is_the_leads =
        first >= 0 && (job->outer_count == 1 || (nested[first].ranks != job->lead->ranks &&
                                                 strcmp(nested[first].host, job->lead->host) == 0));
    if (is_the_leads && !isnan(job->lead->failed_after) && jg_known(nested[first].rank))
        outcome->rank = nested[first].rank;
    enum jg_outcome_kind kind = first < 0 ? JG_OUTCOME_SUCCESS : nested[first].outcome.kind;
    if ((kind == JG_OUTCOME_SIGNAL || kind == JG_OUTCOME_OOM_KILL || kind == JG_OUTCOME_UNKNOWN) &&
        nested[first].phase[0])
        jg_outcome_testify(outcome, "%s, recorded inside the job, was killed during \"%s\".",
                           jg_rank_label(&nested[first]).text, nested[first].phase);
}

/* One whose recording stops before the lead's failure died at some time after its last sample,
 * which may have been the sooner. If its host was lost a moment ago, it still seems to run. */
static const struct jg_rank *find_silent_before_lead(const struct jg_job *job)
{
    const struct jg_rank *lead = job->lead;
    for (size_t i = 0; i < job->outer_count && lead->outcome.kind != JG_OUTCOME_UNKNOWN; i++) {
        const struct jg_rank *rank = &ranks_of(job)[i];
        bool is_silent = rank->outcome.kind == JG_OUTCOME_RUNNING
                             ? !rank->outcome.certain
                             : rank->outcome.kind == JG_OUTCOME_UNKNOWN &&
                                   rank->failed_after > rank->wall_seconds;
        if (is_silent &&
            rank->started_at + rank->wall_seconds < lead->started_at + lead->failed_after)
            return rank;
    }
    return NULL;
}

static void tell_who_failed(struct jg_job *job, bool is_sure)
{
    struct jg_outcome *outcome = &job->summary.outcome;
    size_t others = 0;
    for (size_t i = 0; i < job->outer_count; i++)
        others += &ranks_of(job)[i] != job->lead && !isnan(ranks_of(job)[i].failed_after);
    struct jg_outcome own = *outcome;
    outcome->evidence_count = 0;
    outcome->rank = jg_or(own.rank, job->lead->rank);
    outcome->certain &= is_sure;
    struct jg_label when = jg_format_duration(job->lead->wall_seconds);
    if (others == 0)
        jg_outcome_testify(outcome, "%s was the only one to fail. It ended at %s.",
                           jg_rank_label(job->lead).text, when.text);
    else
        jg_outcome_testify(outcome, "%s failed first, and ended at %s; %zu more followed.%s",
                           jg_rank_label(job->lead).text, when.text, others,
                           is_sure ? "" : " The hosts' clocks leave that order in some doubt.");
    if (jg_known(job->lead->rank) && outcome->rank != job->lead->rank)
        jg_outcome_testify(outcome, "It launched ranks of its own, and rank %lld of those failed.",
                           (long long)outcome->rank);
    const struct jg_rank *silent = find_silent_before_lead(job);
    if (silent) {
        outcome->certain = false;
        jg_outcome_testify(outcome, "%s has recorded nothing since %s, and may have died first.",
                           jg_rank_label(silent).text,
                           jg_format_duration(silent->wall_seconds).text);
    }
    if (outcome->obvious_evidence >= 0)
        outcome->obvious_evidence += outcome->evidence_count;
    for (int i = 0; i < own.evidence_count; i++)
        jg_outcome_testify(outcome, "%s", own.evidence[i]);
}

static void use_lists(struct jg_job *job)
{
    struct jg_summary *summary = &job->summary;
    jg_lists_finish(&job->lists);
    summary->marks = &job->lists.marks;
    summary->alerts = &job->lists.alerts;
    summary->processes = &job->lists.processes;
    JG_EACH_ITEM (finding, &job->lists.findings, const struct jg_finding)
        jg_findings_add(&summary->findings, finding);
    jg_buffer_clear(&summary->gpus);
    jg_buffer_add(&summary->gpus, job->lists.gpus.data, job->lists.gpus.size);
    jg_caveats_gather(summary);
}

static void merge(struct jg_job *job, const struct jg_digest *digest, bool is_sure)
{
    jg_summary_make(&job->summary, digest, job->lead->path);
    job->summary.job = job;
    jg_job_add_up(job);
    job->cpus = jg_real(job->summary.digest->allocation.centicores) / 100 * (double)job->host_count;
    if (job->outer_count > 1)
        use_lists(job);
    jg_job_compare_ranks(job);
    ask_the_nested(job);
    jg_findings_judge_job(&job->summary.findings, job);
    if (job->outer_count > 1 && !isnan(job->lead->failed_after))
        tell_who_failed(job, is_sure);
    jg_caveats_add_others(job);
}

int jg_job_read(struct jg_job *job, const struct jg_catalog_entry *entries, size_t count,
                struct jg_error *error)
{
    *job = (struct jg_job){.is_of_folder = count > 0 && entries->is_of_folder};
    for (size_t i = 0; i < count; i++) {
        JG_AUTO_DIGEST digest = NULL;
        if (entries[i].is_copy)
            continue;
        if (jg_digest_read(&digest, entries[i].path, error) < 0) {
            jg_buffer_add_string(&job->complaints, "%s", error->text);
            continue;
        }
        JG_AUTO_SUMMARY summary;
        jg_summary_make(&summary, digest, entries[i].path);
        add_rank(job, &summary, entries[i].is_nested);
        if (!job->digest) {
            job->digest = digest;
            digest = NULL;
        }
    }
    if (job->outer_count == 0)
        return job->digest ? jg_fail(error, ENOMEM, "cannot read %s", entries->path) : -error->code;
    bool is_sure;
    job->lead = choose_lead(job, &is_sure);
    /* Digests are large, so only the first is kept, and another is read again. */
    if (job->lead != ranks_of(job)) {
        jg_digest_free(&job->digest);
        if (jg_digest_read(&job->digest, job->lead->path, error) < 0)
            return -error->code;
    }
    merge(job, job->digest, is_sure);
    return 0;
}

bool jg_job_of_one(struct jg_job *job, const struct jg_digest *digest, const char *path)
{
    *job = (struct jg_job){0};
    JG_AUTO_SUMMARY summary;
    jg_summary_make(&summary, digest, path);
    add_rank(job, &summary, false);
    job->lead = ranks_of(job);
    if (job->outer_count > 0)
        merge(job, digest, true);
    return job->outer_count > 0;
}

bool jg_job_of_digests(struct jg_job *job, const struct jg_catalog_entry *entries,
                       const struct jg_digest *const *digests, size_t count)
{
    *job = (struct jg_job){.is_of_folder = count > 0 && entries->is_of_folder};
    for (size_t i = 0; i < count; i++) {
        if (!digests[i] || entries[i].is_copy)
            continue;
        JG_AUTO_SUMMARY summary;
        jg_summary_make(&summary, digests[i], entries[i].path);
        add_rank(job, &summary, entries[i].is_nested);
    }
    if (job->outer_count == 0)
        return false;
    bool is_sure;
    job->lead = choose_lead(job, &is_sure);
    size_t lead = 0;
    while (entries[lead].path != job->lead->path)
        lead++;
    merge(job, digests[lead], is_sure);
    return true;
}

void jg_job_free(struct jg_job *job)
{
    jg_summary_free(&job->summary);
    jg_digest_free(&job->digest);
    jg_lists_free(&job->lists);
    JG_EACH_ITEM (rank, &job->ranks, struct jg_rank)
        jg_rank_free(rank);
    struct jg_buffer *buffers[] = {&job->ranks, &job->stragglers, &job->missing, &job->complaints};
    for (size_t i = 0; i < JG_COUNT(buffers); i++)
        jg_buffer_free(buffers[i]);
}
