#include "cli/live.h"

#include <unistd.h>

#include "analysis/job/read.h"
#include "cli/last_rank.h"
#include "cli/neighbours.h"
#include "cli/summary_rank.h"
#include "views/json/job.h"
#include "views/text/summary.h"

struct live_summary {
    bool is_json;
    struct jg_style style;
    struct jg_growing_recording recording;
};

static void take(void *context, const void *bytes, size_t size)
{
    struct live_summary *live = context;
    jg_growing_recording_add(&live->recording, bytes, size);
}

static void prepare(void *context)
{
    struct live_summary *live = context;
    jg_growing_recording_catch_up(&live->recording);
}

static void conclude(void *context, struct jg_buffer *text, const char *path)
{
    struct live_summary *live = context;
    JG_AUTO_JOB job;
    if (!jg_job_of_growing(&job, &live->recording, *path ? path : NULL) ||
        jg_known(job.details.end->exec_errno))
        return;
    if (live->is_json) {
        jg_view_json(&(struct jg_json){.out = text}, &job, SIZE_MAX);
        return;
    }
    bool has_summary = jg_is_summary_rank(&job);
    if (!has_summary && !jg_last_rank_is_awaited(&job))
        return;
    bool may_be_freed = jg_join_neighbours(&job);
    if (has_summary) {
        jg_last_rank_leave_advice(&job);
        jg_buffer_add_byte(text, '\n');
        jg_view_text(text, &live->style, &job, JG_AS_IT_ENDS);
        jg_summary_rank_add_remark(text, &job);
    } else if (jg_last_rank_must_correct(&job)) {
        jg_buffer_add_text(
            text, "\nThe last rank has ended, and the job needs more than rank 0 could tell.\n");
        jg_view_advice(text, &live->style, &job);
    }
    if (!may_be_freed)
        job = (struct jg_job){0};
}

struct jg_observer jg_live_summary(bool is_json)
{
    static struct live_summary only;
    only.is_json = is_json;
    only.style = jg_style_for(STDERR_FILENO);
    return (struct jg_observer){&only, take, conclude, prepare};
}
