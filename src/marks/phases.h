/* Begins and ends phases inside the job. Calls may end in any order, as those of coroutines do.
 *
 * A call may end on another thread only if some lock, such as Python's, keeps the two apart. */
#pragma once

#include "marks/wire.h"

struct jg_marker;

/* Its owner keeps it in place until it ends. */
struct jg_call {
    struct jg_marker *marker; /* NULL if nothing records it */
    unsigned generation;
    int16_t name, depth;
    int16_t place; /* among the slot's open spans, or -1 */
    bool is_repeat;
    bool is_function; /* its owner sets this: it is measured at both ends, however brief */
    int64_t gpu_added_kib, gpu_peak_kib; /* its owner may set these before the end */
    int64_t start_ns, cpu_ns, reaped_ns, kib, high_water_kib, child_kib, faulted_kib;
    const struct jg_call *parent; /* which must stay in place too, even if it ends first */
};

/* `parent` and `metadata` may be NULL. */
void jg_call_begin(struct jg_call *call, const struct jg_call *parent, const char *name,
                   const char *metadata);
void jg_call_note(const struct jg_call *call, const char *key, const char *value);
void jg_call_end(struct jg_call *call);
