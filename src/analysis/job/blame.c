#include "analysis/job/blame.h"

#include "analysis/job/first_failure.h"
#include "analysis/job/whole_stop.h"
#include "base/units.h"

static struct jg_rank *ranks_of(const struct jg_job *job)
{
    return JG_ITEMS(&job->ranks, struct jg_rank);
}

const struct jg_rank *jg_choose_lead(const struct jg_job *job, bool *is_sure)
{
    const struct jg_rank *ranks = ranks_of(job);
    int first = jg_find_first_failure(ranks, job->rank_count, is_sure);
    const struct jg_rank *stopped =
        first < 0 ? NULL : jg_find_whole_stop(ranks, job->rank_count, &ranks[first]);
    if (first >= 0)
        return stopped ? stopped : &ranks[first];
    *is_sure = true;
    static const enum jg_outcome_kind kinds[] = {JG_OUTCOME_RUNNING, JG_OUTCOME_UNKNOWN};
    for (size_t kind = 0; kind < JG_COUNT(kinds); kind++) {
        for (size_t i = 0; i < job->rank_count; i++) {
            if (ranks[i].outcome.kind == kinds[kind])
                return &ranks[i];
        }
    }
    return ranks;
}

/* A launcher's recording knows that a process failed, and the ranks' own know which. */
static void add_nested_failure(const struct jg_job *job, struct jg_outcome *outcome)
{
    const struct jg_rank *nested = ranks_of(job) + job->rank_count;
    bool is_sure;
    int first = jg_find_first_failure(
        nested, JG_ITEM_COUNT(&job->ranks, struct jg_rank) - job->rank_count, &is_sure);
    /* With several launchers, as one torchrun on each node, the lead must have started the rank. */
    bool is_the_leads =
        first >= 0 && (job->rank_count == 1 || (nested[first].ranks != job->lead->ranks &&
                                                strcmp(nested[first].host, job->lead->host) == 0));
    if (is_the_leads && !isnan(job->lead->failed_after) && jg_known(nested[first].rank) &&
        !jg_known(outcome->stopped_us) && outcome->kind != JG_OUTCOME_TIME_LIMIT)
        outcome->rank = nested[first].rank;
    enum jg_outcome_kind kind = first < 0 ? JG_OUTCOME_SUCCESS : nested[first].outcome.kind;
    if ((kind == JG_OUTCOME_SIGNAL || kind == JG_OUTCOME_OOM_KILL || kind == JG_OUTCOME_UNKNOWN) &&
        nested[first].phase[0])
        jg_outcome_add_evidence(outcome, "%s, which this job launched, was killed during \"%s\".",
                                jg_rank_label(&nested[first]).text, nested[first].phase);
}

/* A rank whose recording stops before the lead's failure died at some time after its last sample,
 * so perhaps before the lead. If its host was lost a moment ago, it still seems to run. */
static const struct jg_rank *find_silent_before_lead(const struct jg_job *job)
{
    const struct jg_rank *lead = job->lead;
    for (size_t i = 0; i < job->rank_count && lead->outcome.kind != JG_OUTCOME_UNKNOWN; i++) {
        const struct jg_rank *rank = &ranks_of(job)[i];
        bool is_silent = rank->outcome.kind == JG_OUTCOME_RUNNING
                             ? !rank->outcome.certain
                             : rank->outcome.kind == JG_OUTCOME_UNKNOWN &&
                                   rank->failed_after > rank->totals.wall_seconds;
        if (is_silent &&
            rank->started_at + rank->totals.wall_seconds < lead->started_at + lead->failed_after)
            return rank;
    }
    return NULL;
}

static void tell_of_silent_rank(const struct jg_job *job, struct jg_outcome *outcome)
{
    const struct jg_rank *silent = find_silent_before_lead(job);
    if (!silent)
        return;
    outcome->certain = false;
    jg_outcome_add_evidence(outcome, "%s has recorded nothing since %s, and may have died first.",
                            jg_rank_label(silent).text,
                            jg_format_duration(silent->totals.wall_seconds).text);
}

static bool was_stopped_as_a_whole(const struct jg_job *job)
{
    bool is_sure;
    int first = jg_find_first_failure(ranks_of(job), job->rank_count, &is_sure);
    return first >= 0 && jg_find_whole_stop(ranks_of(job), job->rank_count, &ranks_of(job)[first]);
}

static void name_first_failure(const struct jg_job *job, struct jg_outcome *outcome, bool is_sure)
{
    size_t others = 0;
    for (size_t i = 0; i < job->rank_count; i++)
        others += &ranks_of(job)[i] != job->lead && !isnan(ranks_of(job)[i].failed_after);
    struct jg_outcome own = *outcome;
    outcome->evidence_count = 0;
    outcome->rank = jg_or(own.rank, job->lead->rank);
    outcome->certain &= is_sure;
    struct jg_label when = jg_format_duration(job->lead->totals.wall_seconds);
    if (others == 0 && own.kind == JG_OUTCOME_UNKNOWN)
        jg_outcome_add_evidence(outcome,
                                "%s was the only one whose end is unknown. It was last seen at %s.",
                                jg_rank_label(job->lead).text, when.text);
    else if (others == 0)
        jg_outcome_add_evidence(outcome, "%s was the only one to fail. It ended at %s.",
                                jg_rank_label(job->lead).text, when.text);
    else
        jg_outcome_add_evidence(
            outcome, "%s failed first, and ended at %s; %zu other rank%s failed later.%s",
            jg_rank_label(job->lead).text, when.text, others, others == 1 ? "" : "s",
            is_sure ? "" : " That order is uncertain, because the hosts' clocks may differ.");
    if (jg_known(job->lead->rank) && outcome->rank != job->lead->rank)
        jg_outcome_add_evidence(outcome,
                                "It launched ranks of its own, and rank %lld of those failed.",
                                (long long)outcome->rank);
    tell_of_silent_rank(job, outcome);
    if (outcome->obvious_evidence >= 0)
        outcome->obvious_evidence += outcome->evidence_count;
    for (int i = 0; i < own.evidence_count; i++)
        jg_outcome_add_evidence(outcome, "%s", own.evidence[i]);
}

struct jg_outcome jg_blame_ranks(const struct jg_job *job, const struct jg_outcome *own,
                                 bool is_sure)
{
    struct jg_outcome outcome = *own;
    add_nested_failure(job, &outcome);
    if (job->rank_count == 1 || isnan(job->lead->failed_after))
        return outcome;
    if (!was_stopped_as_a_whole(job))
        name_first_failure(job, &outcome, is_sure);
    else if (outcome.kind != JG_OUTCOME_TIME_LIMIT && outcome.stop_reason == JG_STOP_UNEXPLAINED)
        tell_of_silent_rank(job, &outcome);
    return outcome;
}
