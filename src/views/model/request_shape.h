/* The advice in whole numbers, with what else a scheduler's line is made from. */
#pragma once

#include "analysis/advice/advice.h"
#include "analysis/job/request_hints.h"

struct jg_request_shape {
    const struct jg_allocation *allocation;
    struct jg_request_hints hints;
    long long nodes;
    double bytes;                /* this and the next three are for each node */
    long long cpus, tasks, gpus; /* `gpus` may be 0 */
    long long seconds;           /* 0 if the line must leave the user's time limit alone */
};

struct jg_request_shape jg_request_shape_of(const struct jg_advice *advice,
                                            const struct jg_allocation *allocation,
                                            struct jg_request_hints hints);
/* These schedulers have time limits that they may not tell a job. */
bool jg_request_line_may_lack_time(const struct jg_allocation *allocation);
/* A count from a recording, which may hold anything, or `fallback` if it is none. */
long long jg_count_or(int64_t count, long long fallback);
/* Whether the user's text means nothing to a shell or to the parser of a directive. It may have
 * letters, digits, "._-" and `marks`. */
bool jg_request_text_is_plain(const char *text, const char *marks);
/* Appends the plain ones of the allocation's extras, each after its separator. */
void jg_request_add_extras(struct jg_buffer *out, const struct jg_allocation *allocation,
                           char separator);

static inline long long jg_divided_up(long long value, long long divisor)
{
    return (value + divisor - 1) / divisor;
}
