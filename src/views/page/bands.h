/* The calls of phases as bands on the page's charts. Brief calls are joined, so that any number of
 * calls makes a bounded number of bands. */
#pragma once

#include "base/json.h"
#include "recording/phases.h"

/* Zero it, then set the first two. */
struct jg_bands {
    size_t most;
    int64_t span_us; /* of the recording, where open calls end */

    int64_t grain_us; /* calls of one name that are briefer and closer than this are joined */
    int64_t left_out; /* calls */
    struct jg_buffer list;
};

void jg_bands_add(struct jg_bands *bands, const struct jg_span_row *call);
void jg_bands_put(struct jg_json *json, struct jg_bands *bands);
void jg_bands_free(struct jg_bands *bands);
