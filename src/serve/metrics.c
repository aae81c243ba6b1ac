/* /metrics: the recordings that are live, or have lately ended. */
#include "analysis/outcome/judge.h"
#include "serve/routes.h"
#include "views/export/prometheus.h"

/* Of each scrape, since uploads wait meanwhile. */
#define JUDGING_US (250 * JG_MILLISECOND)

/* Why a job ended takes its whole file to tell. Until there is time for that, its status does. */
static enum jg_outcome_kind state_of(struct jg_stored *stored, int64_t deadline_us)
{
    if (!stored->has_end)
        return JG_OUTCOME_RUNNING;
    if (!stored->is_judged && jg_now_us() < deadline_us)
        stored->is_judged =
            jg_outcome_read_kind(&stored->outcome, stored->path, &(struct jg_error){0}) == 0;
    return stored->is_judged ? stored->outcome : jg_outcome_of_status(&stored->end);
}

void jg_answer_metrics(struct jg_request *request)
{
    int64_t deadline_us = jg_now_us() + JUDGING_US;
    JG_AUTO_BUFFER list = {0};
    JG_EACH_STORED (stored, request->store) {
        jg_stored_release_reader(stored, false);
        if (!stored->reader || !stored->reader->has_key)
            continue;
        struct jg_metrics_input exposed = {&stored->start,         &stored->allocation,
                                           &stored->gpus,          stored->reader,
                                           &stored->event_metrics, state_of(stored, deadline_us)};
        jg_buffer_add(&list, &exposed, sizeof exposed);
    }
    request->content_type = JG_PROMETHEUS_TYPE;
    request->stream_reply = jg_prometheus_read;
    jg_prometheus_gather(&request->reply, &list);
    request->reply.failed |= list.failed;
}
