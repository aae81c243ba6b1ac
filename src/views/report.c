#include "views/report.h"

#include <errno.h>

#include "analysis/job/submissions.h"
#include "analysis/runs/allocations.h"
#include "views/json/job.h"
#include "views/listing/run_columns.h"
#include "views/page/data.h"
#include "views/page/page.h"
#include "views/page/runs.h"
#include "views/text/summary.h"

enum {
    MOST_RUNS = 5000
};

typedef int view(struct jg_buffer *out, const struct jg_job *job, struct jg_error *error);

static int show_text(struct jg_buffer *out, const struct jg_job *job, struct jg_error *error)
{
    jg_view_text(out, &(struct jg_style){0}, job, JG_AFTERWARDS);
    jg_view_recordings(out, job);
    return out->failed ? jg_fail(error, ENOMEM, "cannot read %s", job->lead->path) : 0;
}

static int report(view *show, struct jg_buffer *out, const char *const *paths, size_t count,
                  struct jg_error *error)
{
    JG_AUTO_CATALOG catalog = {0};
    int status = count > 0 ? 0 : jg_refuse(error, "there are no recordings");
    for (size_t i = 0; i < count && status == 0; i++)
        status = jg_catalog_add(&catalog, paths[i], JG_LATEST_JOB, error);
    if (status < 0)
        return status;
    jg_catalog_group(&catalog);
    const struct jg_catalog_entry *entries = jg_catalog_latest_job(&catalog, &count);
    JG_AUTO_SUBMISSIONS submissions = {.given = &catalog};
    JG_AUTO_JOB job;
    status = jg_job_read(&job, entries, count, error);
    /* The others are asked for again and again, and so do not read the whole folder. */
    if (status == 0 && show == show_text)
        jg_submissions_join(&submissions, &job);
    return status < 0 ? status : show(out, &job, error);
}

static int show_json(struct jg_buffer *out, const struct jg_job *job, struct jg_error *error)
{
    jg_view_json(&(struct jg_json){.out = out}, job, SIZE_MAX);
    return out->failed ? jg_fail(error, ENOMEM, "cannot read %s", job->lead->path) : 0;
}

int jg_report_json(struct jg_buffer *out, const char *const *paths, size_t count,
                   struct jg_error *error)
{
    return report(show_json, out, paths, count, error);
}

int jg_report_text(struct jg_buffer *out, const char *const *paths, size_t count,
                   struct jg_error *error)
{
    return report(show_text, out, paths, count, error);
}

int jg_report_page(struct jg_buffer *out, const char *const *paths, size_t count,
                   struct jg_error *error)
{
    return report(jg_page_of_job, out, paths, count, error);
}

int jg_report_page_data(struct jg_buffer *out, const char *const *paths, size_t count,
                        struct jg_error *error)
{
    return report(jg_page_data, out, paths, count, error);
}

int jg_report_runs_data(struct jg_buffer *out, const char *const *paths, size_t count,
                        struct jg_error *error)
{
    JG_AUTO_RUNS runs = {0};
    if (jg_runs_find(&runs, paths, count, error) < 0 || jg_runs_complete(&runs, error) < 0)
        return -error->code;
    jg_allocations_find(&runs);
    JG_AUTO_LISTING listing = {.runs = &runs};
    jg_list_runs(&listing);
    jg_listing_sort(&listing, jg_listing_find(&listing, "started", error), false);
    if (jg_listing_count(&listing) > MOST_RUNS)
        listing.rows.size = MOST_RUNS * sizeof(const void *);
    jg_page_runs_data(out, &listing, NULL, false);
    return out->failed ? jg_fail(error, ENOMEM, "cannot list the recordings") : 0;
}
