#include "push/remote/stream.h"

#include <stdlib.h>

#include "analysis/outcome/judge.h"
#include "base/text.h"
#include "push/remote/message.h"

static bool comes_between_samples(int family)
{
    return family == JG_FAMILY_STATE || family == JG_FAMILY_ALERT ||
           family == JG_FAMILY_PHASE_SECONDS || family == JG_FAMILY_PHASE_CALLS;
}

static void take_point(void *context, const struct jg_point *point)
{
    struct jg_remote_stream *stream = context;
    if (stream->is_repeating && !comes_between_samples(point->family))
        return;
    jg_buffer_clear(&stream->labels);
    jg_remote_put_labels(&stream->labels, point);
    jg_put_bytes(&stream->series, stream->labels.data, stream->labels.size);
    stream->bytes.failed |= stream->labels.failed || stream->series.failed;
    if (stream->is_replaying)
        return;
    jg_remote_put_sample(&stream->bytes, jg_cursor_over(&stream->labels), jg_bits_of(point->value),
                         stream->latest.time_ms);
    stream->sample_count++;
}

static bool claim(void *context, const char *thing)
{
    struct jg_remote_stream *stream = context;
    uint64_t key = jg_key_of(thing);
    int64_t time_ms = stream->latest.time_ms;
    struct jg_claim_span *own = NULL;
    JG_EACH_ITEM (span, stream->spans, struct jg_claim_span)
        own = span->key == key ? span : own;
    if (stream->is_replaying)
        return own && own->until_ms == time_ms;
    if (!jg_claims_take(stream->claims, key, &stream->digest->start, time_ms))
        return false;
    if (own)
        own->until_ms = time_ms;
    else
        jg_buffer_add(stream->spans, &(struct jg_claim_span){key, time_ms, time_ms}, sizeof *own);
    return true;
}

/* Moves `list` past the match, if there is one. */
static bool find(struct jg_cursor *list, struct jg_cursor labels)
{
    for (struct jg_cursor rest = *list; jg_cursor_has_more(&rest);) {
        struct jg_cursor other = jg_get_bytes(&rest);
        if (other.end - other.at == labels.end - labels.at &&
            memcmp(other.at, labels.at, (size_t)(labels.end - labels.at)) == 0) {
            *list = rest;
            return true;
        }
    }
    return false;
}

static void end_lost_series(struct jg_remote_stream *stream)
{
    struct jg_cursor before = jg_cursor_over(&stream->series_before);
    struct jg_cursor next = jg_cursor_over(&stream->series); /* the order seldom changes */
    while (jg_cursor_has_more(&before)) {
        struct jg_cursor labels = jg_get_bytes(&before), all = jg_cursor_over(&stream->series);
        if (!find(&next, labels) && !find(&all, labels))
            jg_remote_put_sample(&stream->bytes, labels, JG_STALE_BITS, stream->latest.time_ms);
    }
    struct jg_buffer spare = stream->series_before;
    stream->series_before = stream->series;
    stream->series = spare;
    jg_buffer_clear(&stream->series);
}

static void add_points(struct jg_remote_stream *stream, enum jg_outcome_kind state)
{
    const struct jg_digest *digest = stream->digest;
    jg_points_of(&(struct jg_metrics_input){&digest->start, &digest->allocation, &digest->gpus,
                                            &digest->reader, &stream->event_metrics, state},
                 &(struct jg_point_visitor){stream, take_point, claim});
    end_lost_series(stream);
}

/* A pusher that was killed has left series open, which we must know to end them. */
static void replay_moment(struct jg_remote_stream *stream)
{
    jg_buffer_clear(&stream->series_before);
    stream->is_replaying = true;
    add_points(stream, JG_OUTCOME_RUNNING);
    stream->is_replaying = false;
}

static void add_moment(struct jg_remote_stream *stream, enum jg_outcome_kind state, bool has_points)
{
    const struct jg_digest *digest = stream->digest;
    if (!jg_known(digest->start.unix_us) || !jg_known(digest->last_sample_us))
        return;
    struct jg_position *latest = &stream->latest;
    latest->sample_us = digest->last_sample_us;
    latest->time_ms = jg_max(latest->time_ms + 1, digest->start.unix_us / JG_MILLISECOND +
                                                      digest->last_sample_us / JG_MILLISECOND);
    jg_text_copy(latest->outcome, sizeof latest->outcome,
                 stream->has_ended ? jg_outcome_names[state] : "");
    size_t size_before = stream->bytes.size;
    int64_t count_before = stream->sample_count;
    if (has_points)
        add_points(stream, state);
    if (stream->has_ended) {
        latest->time_ms += has_points;
        end_lost_series(stream);
    }
    struct jg_moment moment = {stream->bytes.size - size_before,
                               stream->sample_count - count_before, *latest};
    if (moment.size > 0)
        jg_buffer_add(&stream->moments, &moment, sizeof moment);
}

static void take_sample(void *context, const struct jg_reader *reader)
{
    struct jg_remote_stream *stream = context;
    (void)reader;
    int64_t time_us = stream->digest->last_sample_us;
    if (time_us < stream->due_us)
        return;
    stream->due_us = time_us - time_us % stream->step_us + stream->step_us;
    if (time_us > stream->latest.sample_us)
        add_moment(stream, JG_OUTCOME_RUNNING, true);
    else if (stream->due_us > stream->latest.sample_us && !stream->latest.outcome[0])
        replay_moment(stream);
}

static void take_record(void *context, const struct jg_reader *reader,
                        const struct jg_record *record)
{
    struct jg_remote_stream *stream = context;
    (void)reader;
    jg_event_metrics_add(&stream->event_metrics, record);
}

struct jg_remote_stream *jg_remote_stream_new(struct jg_claims *claims,
                                              struct jg_checkpoint *checkpoint, int64_t step_us)
{
    struct jg_remote_stream *stream = calloc(1, sizeof *stream);
    if (!stream || !(stream->digest = jg_digest_new())) {
        free(stream);
        return NULL;
    }
    stream->claims = claims;
    stream->spans = &checkpoint->spans;
    stream->latest = checkpoint->position;
    stream->step_us = step_us;
    stream->digest->listener = (struct jg_visitor){stream, take_sample, take_record};
    return stream;
}

void jg_remote_stream_end(struct jg_remote_stream *stream, bool may_resume)
{
    struct jg_outcome outcome;
    jg_outcome_find(&outcome, stream->digest);
    stream->has_ended = true;
    int64_t time_us = stream->digest->last_sample_us;
    bool is_new = time_us > stream->latest.sample_us;
    stream->is_repeating = !is_new && may_resume && !stream->digest->has_end;
    if (is_new || (time_us == stream->latest.sample_us &&
                   strcmp(stream->latest.outcome, jg_outcome_names[outcome.kind]) != 0))
        add_moment(stream, outcome.kind,
                   !stream->is_repeating || outcome.kind != JG_OUTCOME_RUNNING);
    jg_claims_release(stream->claims, &stream->digest->start);
}

void jg_remote_stream_free(struct jg_remote_stream *stream)
{
    if (!stream)
        return;
    jg_claims_release(stream->claims, &stream->digest->start);
    jg_digest_free(&stream->digest);
    jg_event_metrics_free(&stream->event_metrics);
    jg_buffer_free(&stream->bytes);
    jg_buffer_free(&stream->moments);
    jg_buffer_free(&stream->series);
    jg_buffer_free(&stream->series_before);
    jg_buffer_free(&stream->labels);
    free(stream);
}
