/* Tells which spans a Chrome trace can show on their thread. Those must nest, and the spans of
 * asyncio's tasks may not. */
#pragma once

#include "recording/phases.h"

enum {
    JG_NESTING_THREADS = 251,
    JG_NESTING_RUNS = 32
};

/* Zeroed, it is empty. */
struct jg_nesting {
    struct jg_nested_thread {
        int64_t pid, thread;
        int count;
        struct jg_span_run {
            int64_t start_ns, end_ns, depth;
        } runs[JG_NESTING_RUNS]; /* of spans that no later one has enclosed, oldest first */
    } threads[JG_NESTING_THREADS];
};

/* Takes spans in the order of their ends. False if this one may cut across an earlier one. */
bool jg_nesting_admit(struct jg_nesting *nesting, const struct jg_span_row *span);
