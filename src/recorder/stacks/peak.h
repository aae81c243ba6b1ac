/* Keeps the lines that had built the job's memory when it was at its peak. It reads nothing itself.
 *
 * The sampler knows the job's memory, with each page once. Between its readings, what the stacks'
 * thread sees processes gain and lose is added to that. */
#pragma once

#include "recorder/stacks/growth.h"
#include "recording/stacks.h"

enum {
    JG_MOST_BUILDERS = 12
};

/* Zeroed, it is ready. The lists are of struct jg_growth_row, one for each step of each process. */
struct jg_peak_stacks {
    int64_t memory_kib, peak_kib, read_us; /* the sampler's latest */
    int64_t net_kib, gained_kib;           /* since then */
    int64_t earlier_gained_kib;            /* between its two readings before */
    int64_t all_gained_kib;

    struct jg_buffer candidate; /* the highest since then */
    int64_t candidate_kib;

    struct jg_buffer best;
    int64_t best_kib, best_us; /* the peak that it accounts for */
    int64_t changes;
};

static inline int64_t jg_peak_stacks_level_kib(const struct jg_peak_stacks *peak)
{
    return peak->memory_kib + peak->net_kib;
}

void jg_peak_stacks_move(struct jg_peak_stacks *peak, int64_t kib);
/* Call after memory has grown. If it returns true, add every process to `candidate`. */
bool jg_peak_stacks_begin_candidate(struct jg_peak_stacks *peak);
void jg_peak_stacks_take_reading(struct jg_peak_stacks *peak, int64_t time_us, int64_t memory_kib,
                                 int64_t peak_kib);
void jg_peak_stacks_free(struct jg_peak_stacks *peak);

/* Appends a process's steps to such a list. */
void jg_steps_add(struct jg_buffer *steps, const struct jg_growth *growth,
                  const struct jg_stack_table *table, int64_t pid);
/* The last place to have added a notable amount. Its stack is 0 if much came later that
 * has no place. Also replaces `builders`, if given, with the places that added most. */
struct jg_growth_row jg_steps_choose(struct jg_buffer *steps, const struct jg_stack_table *table,
                                     int64_t notable_kib, struct jg_buffer *builders);
