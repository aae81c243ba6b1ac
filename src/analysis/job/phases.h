/* A job's phases and measured functions, merged over its ranks by name. Bytes and seconds; NAN
 * where unknown. */
#pragma once

#include "recording/phases.h"

struct jg_digest;

struct jg_phase {
    char name[JG_PHASE_TEXT_BYTES]; /* empty for all the names that found no room */
    char metadata[JG_PHASE_METADATA_BYTES];
    const struct jg_phase *parent; /* that it was first seen in, or NULL */
    int depth;
    bool is_function; /* it was measured at both ends of every call */
    bool is_open;     /* in a rank that is running */
    double calls, seconds, mean_seconds, longest_seconds, cpu_seconds;
    double peak_bytes, added_bytes, gpu_peak_bytes, gpu_added_bytes;
    /* Of the ranks that had it. */
    size_t rank_count, slowest_rank; /* the second is an index */
    double least_rank_seconds, most_rank_seconds;
};

/* Sorts a buffer of const struct jg_phase *, the longest first. */
void jg_phases_sort_by_time(struct jg_buffer *phases);

/* The phases of the ranks so far. Zeroed, it is empty. */
struct jg_phase_sums {
    struct jg_buffer sums;
    int64_t dropped_calls; /* that are in the totals, but not in the timeline */
    int64_t lost_calls;    /* that are in neither */
};

void jg_phase_sums_add(struct jg_phase_sums *sums, const struct jg_digest *digest,
                       size_t rank_index, bool is_running);
/* Appends a struct jg_phase for each: in the order of their first use, each after its parent.
 * The sums keep only their counts. */
void jg_phase_sums_finish(struct jg_phase_sums *sums, struct jg_buffer *phases);
