/* The body of a request, by version 1.0 of Prometheus's remote-write specification. Its schema has
 * six fields, which the recording's own coding of numbers and strings already covers. */
#pragma once

#include "views/export/points.h"

/* The bits of the NaN that ends a series. */
#define JG_STALE_BITS INT64_C(0x7ff0000000000002)

/* Appends what identifies the series of a point. */
void jg_remote_put_labels(struct jg_buffer *out, const struct jg_point *point);
/* Appends a sample. Any run of these is a message. */
void jg_remote_put_sample(struct jg_buffer *out, struct jg_cursor labels, int64_t value_bits,
                          int64_t time_ms);

/* Loads snappy, which the next function needs. */
int jg_remote_prepare(struct jg_error *error);
/* Replaces `body`. Returns false if memory has run out. */
bool jg_remote_compress(struct jg_buffer *body, const char *message, size_t size);
