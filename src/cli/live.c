#include "cli/live.h"

#include <unistd.h>

#include "analysis/job/read.h"
#include "analysis/runs/overview.h"
#include "cli/last_rank.h"
#include "cli/neighbours.h"
#include "cli/summary_rank.h"
#include "views/json/job.h"
#include "views/text/summary.h"

struct live_summary {
    enum jg_live_form form;
    struct jg_style style;
    struct jg_growing_recording recording;
    struct jg_job job;
    bool has_job; /* of all that was taken */
};

static void forget_job(struct live_summary *live)
{
    if (live->has_job)
        jg_job_free(&live->job);
    live->has_job = false;
}

static struct jg_job *job_so_far(struct live_summary *live, const char *path)
{
    if (!live->has_job && !jg_job_of_growing(&live->job, &live->recording, *path ? path : NULL)) {
        jg_job_free(&live->job);
        return NULL;
    }
    live->has_job = true;
    return &live->job;
}

static void take(void *context, const void *bytes, size_t size)
{
    struct live_summary *live = context;
    if (size > 0)
        forget_job(live);
    jg_growing_recording_add(&live->recording, bytes, size);
}

static void prepare(void *context)
{
    struct live_summary *live = context;
    jg_growing_recording_catch_up(&live->recording);
}

static void put_overview(void *context, struct jg_buffer *figures, const char *path)
{
    const struct jg_job *job = job_so_far(context, path);
    if (job)
        jg_overview_put(figures, job);
}

static void conclude(void *context, struct jg_buffer *text, const char *path)
{
    struct live_summary *live = context;
    struct jg_job *job = job_so_far(live, path);
    if (!job || jg_known(job->details.end->exec_errno))
        return;
    if (live->form == JG_LIVE_JSON) {
        jg_view_json(&(struct jg_json){.out = text}, job, SIZE_MAX);
        return;
    }
    bool has_summary = jg_is_summary_rank(job);
    if (!has_summary && !jg_last_rank_is_awaited(job))
        return;
    bool may_be_freed = jg_join_neighbours(job);
    if (has_summary) {
        jg_last_rank_leave_advice(job);
        jg_buffer_add_byte(text, '\n');
        jg_view_text(text, &live->style, job, JG_AS_IT_ENDS);
        jg_summary_rank_add_remark(text, job);
    } else if (jg_last_rank_must_correct(job)) {
        jg_buffer_add_text(
            text, "\nThe last rank has ended, and the job needs more than rank 0 could tell.\n");
        jg_view_advice(text, &live->style, job);
    }
    if (!may_be_freed)
        live->has_job = false;
}

struct jg_observer jg_live_summary(enum jg_live_form form)
{
    static struct live_summary only;
    only.form = form;
    if (form == JG_LIVE_TEXT)
        only.style = jg_style_for(STDERR_FILENO);
    return (struct jg_observer){&only, take, form == JG_LIVE_SILENT ? NULL : conclude, prepare,
                                put_overview};
}
