/* The course of one series in constant memory: over the whole job, and finer for its end. */
#ifndef JG_TOP_FOLLOW_HISTORY_H
#define JG_TOP_FOLLOW_HISTORY_H

#include "recording/sample.h"

enum {
    JG_HISTORY_SLOTS = 320,
    JG_HISTORY_LEVELS = 3
};

struct jg_history_level {
    int64_t slot_us;
    int64_t newest;    /* the number of the latest slot, counted from time 0 */
    double covered_us; /* of that slot */
    float slots[JG_HISTORY_SLOTS];
};

/* Of a counter it holds the rate for each second. */
struct jg_history {
    bool keeps_peaks; /* rather than means */
    double last;
    int64_t last_us;
    /* The slots of the first grow longer with the job. The others are rings. */
    struct jg_history_level levels[JG_HISTORY_LEVELS];
};

/* NULL if memory has run out. The caller frees it. */
struct jg_history *jg_history_new(bool keeps_peaks);
/* A reading stands for the time from `from_us`, the previous sample, up to `to_us`. */
void jg_history_add(struct jg_history *history, const struct jg_series *series,
                    const struct jg_reading *reading, int64_t from_us, int64_t to_us);
/* Gives the value in each of `count` equal parts of a span, or NAN. `history` may be NULL. */
void jg_history_outline(const struct jg_history *history, double from_us, double to_us,
                        float *points, int count);

#endif
