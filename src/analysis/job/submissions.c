#include "analysis/job/submissions.h"

static void look_around(struct jg_submissions *submissions)
{
    if (jg_catalog_count(&submissions->all) > 0)
        return;
    JG_EACH_ITEM (entry, &submissions->given->entries, const struct jg_catalog_entry)
        jg_catalog_add_neighbours(&submissions->all, entry->path, JG_ALL_RECORDINGS);
    /* A file that was named may have any suffix. The others become copies. */
    JG_EACH_ITEM (entry, &submissions->given->entries, const struct jg_catalog_entry) {
        if (!entry->is_of_folder)
            jg_catalog_add_known(&submissions->all, entry->path, &entry->identity);
    }
    jg_catalog_group(&submissions->all);
}

void jg_submissions_join(struct jg_submissions *submissions, struct jg_job *job)
{
    if (!jg_job_may_be_a_part(job))
        return;
    struct jg_submission *latest = &submissions->latest;
    struct jg_identity member = jg_identity_of_job(job);
    bool has_all_ranks = job->lead->allocation.ranks == (int64_t)job->rank_count;
    if (!jg_identity_shares_submission(&member, &member) && has_all_ranks)
        return;
    if (latest->task_count == 0 || !jg_identity_shares_submission(&member, &latest->member)) {
        look_around(submissions);
        jg_submission_free(latest);
        if (!jg_submission_read(latest, &submissions->all, &member, job))
            return;
    }
    jg_job_join(job, latest);
}

void jg_submissions_free(struct jg_submissions *submissions)
{
    jg_submission_free(&submissions->latest);
    jg_catalog_free(&submissions->all);
}
