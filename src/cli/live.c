#include "cli/live.h"

#include <unistd.h>

#include "cli/summary_rank.h"
#include "views/json.h"
#include "views/text.h"

/* Reading the recording in batches keeps that code out of most ticks, where caches are cold. */
enum {
    BATCH_BYTES = 4096
};

struct live_summary {
    bool is_json;
    struct jg_style style;
    struct jg_buffer unread;
    struct jg_digest *digest;
};

static void catch_up(struct live_summary *live)
{
    struct jg_error ignored;
    if (!live->digest)
        live->digest = jg_digest_new();
    if (live->digest)
        jg_reader_feed(&live->digest->reader, live->unread.data, live->unread.size, &ignored);
    jg_buffer_clear(&live->unread);
}

static void take(void *context, const void *bytes, size_t size)
{
    struct live_summary *live = context;
    jg_buffer_add(&live->unread, bytes, size);
    if (live->unread.size > BATCH_BYTES)
        catch_up(live);
}

static void conclude(void *context, struct jg_buffer *text, const char *path)
{
    struct live_summary *live = context;
    catch_up(live);
    if (!live->digest || jg_known(live->digest->end.exec_errno))
        return;
    JG_AUTO_JOB job;
    if (!jg_job_of_one(&job, live->digest, *path ? path : NULL))
        return;
    if (live->is_json) {
        jg_view_json(&(struct jg_json){.out = text}, &job.summary);
        return;
    }
    if (!jg_is_the_speaker(&job))
        return;
    jg_buffer_add_byte(text, '\n');
    jg_view_text(text, &live->style, &job.summary, JG_AS_IT_ENDS);
    jg_speaker_add_remark(text, &job);
}

static struct live_summary only;

struct jg_observer jg_live_text(void)
{
    only.style = jg_style_for(STDERR_FILENO);
    return (struct jg_observer){&only, take, conclude};
}

struct jg_observer jg_live_json(void)
{
    only.is_json = true;
    return (struct jg_observer){&only, take, conclude};
}
