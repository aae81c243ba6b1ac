#include "analysis/outcome/failure_time.h"

#include <signal.h>

#include "analysis/digest/digest.h"
#include "base/clock.h"

/* A kill is noticed at the next sample, when its consequences may have been seen already. */
#define KILL_LAG_SECONDS 1.0

double jg_failed_after(const struct jg_digest *digest, const struct jg_outcome *outcome)
{
    double wall_seconds = jg_seconds(jg_digest_wall_us(digest));
    if (outcome->kind == JG_OUTCOME_SUCCESS || outcome->kind == JG_OUTCOME_RUNNING)
        return NAN;
    if (outcome->kind == JG_OUTCOME_OOM_KILL)
        return jg_smaller(jg_seconds(outcome->killed_us), wall_seconds) - KILL_LAG_SECONDS;
    if (jg_known(outcome->crashed_us))
        return jg_seconds(outcome->crashed_us);
    if (outcome->failure && outcome->failure->is_fatal == 1 && !jg_known(outcome->stopped_us))
        return jg_seconds(outcome->failure->time_us);
    /* A pool ends its idle workers so once one has died, and they may be quicker to go. */
    if (outcome->signal == SIGTERM && outcome->phase_count == 0 && digest->allocation.name[0])
        return wall_seconds + KILL_LAG_SECONDS;
    if (jg_known(outcome->stopped_us))
        return jg_smaller(jg_seconds(outcome->stopped_us), wall_seconds);
    if (outcome->kind != JG_OUTCOME_UNKNOWN)
        return wall_seconds;
    if (!digest->has_end)
        return wall_seconds + jg_seconds(digest->last_gap_us);
    /* A process whose status nobody saw has failed if it vanished in the middle of a phase. */
    return digest->end.detached != 1 && outcome->phase_count > 0 ? wall_seconds : NAN;
}
