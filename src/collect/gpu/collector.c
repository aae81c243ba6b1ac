/* The collector of GPUs: copies the polling thread's latest results into the frame. */

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "collect/gpu/choice.h"
#include "collect/gpu/poller.h"

/* A driver's own figures change no more often. */
#define SHORTEST_PERIOD_US (100 * JG_MILLISECOND)
#define STALE_AFTER_US JG_SECOND
#define STALLED_AFTER_US (5 * JG_SECOND)
#define QUICKEST_USE_US (20 * JG_MILLISECOND)

struct recorded_gpu {
    struct jg_gpu_record record;
    int series[JG_METRIC_COUNT];
};

struct gpus {
    const struct jg_target *target;
    bool has_begun, has_answered, has_ended, is_stalled;
    struct jg_gpu_poll_result result;
    struct jg_buffer recorded; /* of struct recorded_gpu, in the order of `result` */
    struct jg_buffer pids;
};

static void *open_gpus(const struct jg_target *target, struct jg_frame *frame,
                       struct jg_error *error)
{
    (void)frame;
    struct gpus *gpus = calloc(1, sizeof *gpus);
    if (!gpus) {
        jg_fail(error, ENOMEM, "cannot start");
        return NULL;
    }
    gpus->target = target;
    gpus->has_ended = target->gpus.list && strcasecmp(target->gpus.list, "none") == 0;

    return gpus;
}

static void take_gpu(struct gpus *gpus, struct jg_frame *frame, struct recorded_gpu *recorded,
                     const struct jg_gpu_state *state)
{
    if (memcmp(&recorded->record, &state->record, sizeof state->record) != 0) {
        memcpy(&recorded->record, &state->record, sizeof state->record);
        gpus->target->describe_gpu(gpus->target->context, &state->record);
    }
    for (enum jg_metric metric = 0; metric < JG_METRIC_COUNT; metric++) {
        if (jg_known(state->figures[metric]) && recorded->series[metric] < 0)
            recorded->series[metric] = jg_frame_add_on(frame, metric, state->record.device);
        jg_frame_set(frame, recorded->series[metric], state->figures[metric]);
    }
}

static void take_result(struct gpus *gpus, struct jg_frame *frame)
{
    for (size_t i = 0; i < JG_ITEM_COUNT(&gpus->result.gpus, struct jg_gpu_state); i++) {
        if (i == JG_ITEM_COUNT(&gpus->recorded, struct recorded_gpu)) {
            struct recorded_gpu fresh = {0};
            memset(fresh.series, -1, sizeof fresh.series);
            jg_buffer_add(&gpus->recorded, &fresh, sizeof fresh);
        }
        if (!gpus->recorded.failed)
            take_gpu(gpus, frame, &JG_ITEMS(&gpus->recorded, struct recorded_gpu)[i],
                     &JG_ITEMS(&gpus->result.gpus, struct jg_gpu_state)[i]);
    }
    const char *topic = NULL;
    JG_EACH_STRING (text, &gpus->result.warnings) {
        if (topic)
            gpus->target->warn(gpus->target->context, topic, text);
        topic = topic ? NULL : text;
    }
}

/* Old values must not pass for current ones. */
static void forget_values(struct gpus *gpus, struct jg_frame *frame)
{
    JG_EACH_ITEM (recorded, &gpus->recorded, const struct recorded_gpu) {
        for (enum jg_metric metric = 0; metric < JG_METRIC_COUNT; metric++)
            jg_frame_set(frame, recorded->series[metric], JG_UNKNOWN);
    }
}

static void warn_of_stall(struct gpus *gpus)
{
    gpus->is_stalled = true;
    gpus->target->warn(
        gpus->target->context, "gpu stall",
        gpus->has_answered
            ? "A call to the GPU driver has not returned, so GPU figures are unknown until it does."
            : "The GPU driver has not answered, so GPU figures are unknown until it does.");
}

/* A command that was given no GPU does not pay for the search until it can have opened one. */
static bool can_wait(const struct jg_target *target, const struct jg_frame *frame)
{
    return target->main_pid != 0 && !target->attached && frame->time_us < QUICKEST_USE_US &&
           frame->period_us <= SHORTEST_PERIOD_US && !jg_gpus_may_be_given(target);
}

static void sample_gpus(void *state, struct jg_frame *frame, bool thorough)
{
    (void)thorough;
    struct gpus *gpus = state;
    const struct jg_target *target = gpus->target;
    if (gpus->has_ended)
        return;
    if (!gpus->has_begun && can_wait(target, frame))
        return;
    if (!gpus->has_begun)
        jg_gpu_poller_start(target);
    gpus->has_begun = true;
    if (frame->patience_us > 0)
        jg_gpu_poller_catch_up(frame->patience_us);
    bool is_needed = jg_gpu_poller_is_needed();
    if (!jg_gpu_poller_take(&gpus->result)) {
        int64_t busy_us = jg_gpu_poller_busy_us();
        if (busy_us > STALE_AFTER_US)
            forget_values(gpus, frame);
        if (!gpus->is_stalled && (busy_us > STALLED_AFTER_US ||
                                  (frame->patience_us > 0 && busy_us >= frame->patience_us)))
            warn_of_stall(gpus);
        return;
    }
    gpus->has_answered = true;
    gpus->is_stalled = false;
    gpus->has_ended = !is_needed;
    take_result(gpus, frame);
    frame->gpu_processes = gpus->result.has_all_processes ? &gpus->result.processes : NULL;
    frame->gpus_from_us = is_needed ? gpus->result.from_us : 0;
    frame->gpus_to_us = is_needed ? gpus->result.to_us : 0;
    if (gpus->has_ended || !target->list_processes)
        return;
    jg_buffer_clear(&gpus->pids);
    target->list_processes(target->context, &gpus->pids);
    jg_gpu_poller_plan(&gpus->pids, jg_now_us() + jg_max(frame->period_us, SHORTEST_PERIOD_US));
}

static void close_gpus(void *state)
{
    struct gpus *gpus = state;
    jg_buffer_free(&gpus->result.gpus);
    jg_buffer_free(&gpus->result.processes);
    jg_buffer_free(&gpus->result.warnings);
    jg_buffer_free(&gpus->recorded);
    jg_buffer_free(&gpus->pids);
    free(gpus);
}

const struct jg_collector jg_gpu_collector = {"gpu", open_gpus, sample_gpus, close_gpus};
