#include "cli/submissions.h"

#include <unistd.h>

#include "options/console.h"

const struct jg_option jg_job_option = {"job", 'j', "ID",
                                        "Take this job or array of the scheduler's, with\n"
                                        "all its steps: 4711, or 4711_3 for one task"};

/* This user's before another's, and then the latest. */
static const struct jg_catalog_entry *find_by_id(const struct jg_catalog *catalog, const char *id)
{
    const struct jg_catalog_entry *best = NULL;
    JG_EACH_ITEM (entry, &catalog->entries, const struct jg_catalog_entry) {
        const struct jg_identity *identity = &entry->identity;
        if (!jg_identity_has_id(identity, id))
            continue;
        int order = best ? (identity->uid == geteuid()) - (best->identity.uid == geteuid()) : 1;
        if (order > 0 || (order == 0 && identity->started_us > best->identity.started_us))
            best = entry;
    }
    return best;
}

static int read_named_job(struct jg_job *job, const struct jg_catalog *catalog,
                          const struct jg_catalog_entry *member, struct jg_error *error)
{
    size_t first = 0, count;
    while (JG_ITEMS(&catalog->entries, struct jg_catalog_entry)[first].job != member->job)
        first++;
    const struct jg_catalog_entry *entries = jg_catalog_job(catalog, first, &count);
    return jg_job_read(job, entries, count, error);
}

/* Free the job after a failure too. */
static int read_by_id(struct jg_submissions *submissions, struct jg_job *job, const char *id,
                      struct jg_error *error)
{
    *job = (struct jg_job){0};
    const struct jg_catalog *catalog = submissions->given;
    const struct jg_catalog_entry *found = find_by_id(catalog, id);
    if (!found)
        return jg_refuse(
            error,
            "none of the %zu recordings is of a job '%.100s': `jobgauge list` shows their jobs",
            jg_catalog_count(catalog), id);
    const struct jg_identity *member = &found->identity;
    if (strcmp(member->name, id) == 0 ||
        !jg_submission_read(&submissions->latest, catalog, member, NULL))
        return read_named_job(job, catalog, found, error);
    struct jg_identity array = {0};
    memcpy(array.job_id, member->array_id, sizeof array.job_id);
    int status = jg_job_read_attempt(
        job, catalog, jg_identity_has_id(&array, id) ? &submissions->latest.telling : member,
        error);
    if (status == 0)
        jg_job_join(job, &submissions->latest);
    return status;
}

int jg_submissions_show_job(struct jg_submissions *submissions, const char *id,
                            void (*show)(void *context, struct jg_job *job), void *context)
{
    JG_AUTO_JOB job;
    struct jg_error error;
    if (read_by_id(submissions, &job, id, &error) < 0)
        return jg_complain("%s", error.text);
    int exit_code = 0;
    JG_EACH_STRING (complaint, &job.complaints)
        exit_code = jg_complain("%s", complaint);
    show(context, &job);
    return exit_code;
}
