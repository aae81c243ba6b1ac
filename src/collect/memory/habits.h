/* How the job uses its memory, as evidence for findings and alerts: whether it fills what it had
 * reserved, frees only by exiting, copies what it inherited, or reads mapped files again and again.
 * None of this enters the peak. */
#pragma once

#include "collect/memory/estimate/estimate.h"
#include "collect/memory/estimate/falls.h"
#include "collect/memory/sources/objects.h"
#include "collect/memory/sources/rereads.h"

/* Zeroed, it is ready. Sizes are KiB. */
struct jg_habits {
    int64_t filled, copied;
    struct jg_filling segments;
    struct jg_falls falls;
    struct jg_rereads rereads;
    int64_t asked_us;        /* whether a process is exiting */
    int64_t compared_copies; /* the estimator's, when a fork's pages were last compared */
    double reused_share;     /* of those, which were fresh memory. See sources/reuse.h */
    int filled_series, exits_series, reread_series;
};

void jg_habits_add_series(struct jg_habits *habits, struct jg_frame *frame);
/* Call after the estimator has taken a reading. */
void jg_habits_update(struct jg_habits *habits, struct jg_estimate *estimate,
                      struct jg_members *members, const struct jg_objects *objects,
                      const struct jg_usage *used);
void jg_habits_publish(const struct jg_habits *habits, struct jg_frame *frame);
void jg_habits_free(struct jg_habits *habits);
