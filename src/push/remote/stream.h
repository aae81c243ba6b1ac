/* Turns the bytes of one recording into samples: a moment of it for each step, in order, and a
 * stale marker for each series that ends. The same bytes always give the same moments. */
#ifndef JG_PUSH_REMOTE_STREAM_H
#define JG_PUSH_REMOTE_STREAM_H

#include "push/remote/claims.h"
#include "views/points.h"

struct jg_moment {
    size_t size;
    int64_t samples; /* without the stale markers */
    int64_t time_ms;
};

struct jg_remote_stream {
    struct jg_digest *digest; /* feed its reader */
    /* What waits to be sent. Drop from the front of both. */
    struct jg_buffer moments; /* of struct jg_moment */
    struct jg_buffer bytes;
    int64_t sample_count; /* so far */
    bool has_ended;

    struct jg_claims *claims;
    struct jg_visitor digesting;
    struct jg_highlights highlights;
    int64_t step_us, due_us, time_ms;
    struct jg_buffer series, series_before; /* the labels of each, as strings of the format */
    struct jg_buffer labels;
};

/* NULL if memory has run out. */
struct jg_remote_stream *jg_remote_stream_new(struct jg_claims *claims, int64_t step_us);
/* Adds the last moment, and ends every series. */
void jg_remote_stream_end(struct jg_remote_stream *stream);
void jg_remote_stream_free(struct jg_remote_stream *stream);

#endif
