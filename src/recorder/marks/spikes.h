/* Infers from page faults how high the job's memory went between two readings.
 *
 * Faults that left no growth behind were either one spike, or churn: small blocks taken and freed
 * by turns, or a file being mapped. They count as a spike only if the stretches before and after
 * have no such faults, and if the result fits under the job's peak. It reads nothing itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The time between two readings. */
struct jg_spike_input {
    int64_t ns;
    int64_t kib_before, kib;
    int64_t faulted_kib; /* as small pages, so huge ones hardly count */
    int64_t peak_kib;    /* the job's so far */
};

enum jg_spike_verdict {
    JG_SPIKE_UNDECIDED,
    JG_SPIKE_CONFIRMED,
    JG_SPIKE_REFUTED,
};

struct jg_spike {
    int64_t top_kib; /* in this stretch, or 0; a later one gives the verdict */
    bool is_of_huge_pages;
    enum jg_spike_verdict earlier; /* on the top before it */
    /* How fast memory may be rising in ways that faults do not count: huge pages, tmpfs files. */
    double uncounted_kib_per_ns;
};

/* Zeroed at the start. */
struct jg_spikes {
    /* Of the latest stretch in which anything happened. */
    double grown_kib_per_ns; /* if it was a climb */
    double pages_per_fault;  /* likewise */
    double lost_kib_per_ns;  /* its faults without growth */
    double uncounted_kib_per_ns;
    int64_t quiet_ns; /* since then */
};

struct jg_spike jg_spikes_next(struct jg_spikes *spikes, const struct jg_spike_input *stretch);
/* One spike cannot pass the job's peak, so faults that would were of several, or churn. */
bool jg_spike_fits(int64_t top_kib, int64_t peak_kib);
