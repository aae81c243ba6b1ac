/* Whether the job filled /dev/shm, which ends a process with SIGBUS. */
#include <signal.h>

#include "analysis/outcome/causes.h"
#include "analysis/summary/peak.h"
#include "base/units.h"

/* A job that did not fail is told of a full /dev/shm only if it held this share itself. */
#define LEAST_OWN_SHARE 0.25

void jg_judge_full_shm(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    const struct jg_track *used = jg_digest_track(digest, JG_SHM_USED, JG_HOST);
    double size = jg_digest_track(digest, JG_SHM_SIZE, JG_HOST)->last;
    double peak = jg_digest_track(digest, JG_MEMORY_PEAK, JG_TREE)->high;
    double sampled = jg_digest_track(digest, JG_MEMORY, JG_TREE)->high;
    bool bus_error = jg_outcome_died_of(outcome, SIGBUS);
    bool failed = outcome->kind == JG_OUTCOME_FAILURE || outcome->kind == JG_OUTCOME_SIGNAL;
    bool was_full = used->high >= size * JG_FULL_SHARE;
    /* A segment that has no name is gone with its process, and may have filled between samples. */
    bool could_have_filled = used->high + (peak - sampled) >= size * JG_FULL_SHARE;
    double own_bytes =
        jg_uncounted_shm_bytes(digest) + jg_digest_track(digest, JG_MEMORY_SHARED, JG_TREE)->high;
    /* A file may have come and gone between samples, if the job wrote enough to fill the room. */
    double room = size - used->first;
    bool wrote_enough =
        room > 0 && jg_digest_track(digest, JG_IO_WRITTEN, JG_TREE)->high >= room * JG_FULL_SHARE;
    bool took_part = failed ? own_bytes > 0 || wrote_enough : own_bytes >= LEAST_OWN_SHARE * size;
    outcome->filled_shm = bus_error ? could_have_filled || was_full : was_full && took_part;
    if (!outcome->filled_shm)
        return;
    jg_outcome_add_evidence(
        outcome,
        "/dev/shm %s, at %s. A process dies of SIGBUS when it touches shared memory "
        "that does not fit there.",
        was_full ? "was full" : "probably filled between samples", jg_format_size(size).text);
    jg_outcome_add_evidence(outcome,
                            "Enlarge it: `docker run --shm-size`, or in Kubernetes an emptyDir "
                            "with `medium: Memory`.");
}
