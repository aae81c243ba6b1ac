/* Turns one recording into remote-write samples: a moment (all series at one time) for each --step,
 * in order, and a stale marker for each series that ends. It skips the moments before the
 * checkpoint. */
#pragma once

#include "analysis/digest/digest.h"
#include "push/remote/checkpoint.h"
#include "views/export/points.h"

struct jg_moment {
    size_t size;
    int64_t samples; /* without the stale markers */
    struct jg_position position;
};

struct jg_remote_stream {
    struct jg_digest *digest; /* feed its reader */
    /* What waits to be sent. Drop from the front of both. */
    struct jg_buffer moments; /* of struct jg_moment */
    struct jg_buffer bytes;
    int64_t sample_count; /* so far */
    bool has_ended;

    struct jg_claims *claims;
    struct jg_buffer *spans;   /* the checkpoint's, which grow as it sends */
    struct jg_position latest; /* moment, whether it is sent or waits */
    bool is_replaying;         /* a moment that was sent, to learn its series */
    bool is_repeating;         /* a sample, for what has happened since */
    struct jg_event_metrics event_metrics;
    int64_t step_us, due_us;
    struct jg_buffer series, series_before; /* the labels of each, as strings of the format */
    struct jg_buffer labels;
};

/* NULL if memory has run out. The checkpoint must outlive it. */
struct jg_remote_stream *jg_remote_stream_new(struct jg_claims *claims,
                                              struct jg_checkpoint *checkpoint, int64_t step_us);
/* Adds the last moment, and ends every series. If another pusher `may_resume` a recording that has
 * no end, the values of its last sample are not sent a second time. */
void jg_remote_stream_end(struct jg_remote_stream *stream, bool may_resume);
void jg_remote_stream_free(struct jg_remote_stream *stream);
