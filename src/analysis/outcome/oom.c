/* Whether the kernel killed a process of this job for lack of memory. */
#include <signal.h>

#include "analysis/outcome/causes.h"
#include "analysis/summary/peak.h"
#include "base/clock.h"
#include "base/units.h"

/* The kernel kills the largest process under the limit, so the larger a process that ended with a
 * kill, the surer it was the victim. As shares of the limit: */
#define SURE_VICTIM_SHARE 0.5
#define LIKELY_VICTIM_SHARE (1.0 / 16)
#define POSSIBLE_VICTIM_SHARE (1.0 / 64)
/* A job that holds this share of the memory, or adds it unseen, is a likely cause of a kill. */
#define MAJOR_SHARE 0.25

/* Without a count of kills, the last sample is extended by this many gaps, and this long at least,
 * since the kill may have delayed the next. */
#define LOOK_AHEAD_GAPS 3
#define LEAST_LOOK_AHEAD_SECONDS 0.3
/* Memory that would reach the limit within RISING_SECONDS is at the limit from NEAR_SHARE on. */
#define RISING_SECONDS 600
#define NEAR_SHARE 0.9
/* A job that survived this long above a limit shows that the kernel does not enforce it. */
#define SURVIVED_SECONDS 1

/* The evidence names files in /dev/shm from this share of the limit, and growing processes from
 * this share of the memory in use. */
#define NOTABLE_SHM_SHARE 0.1
#define NOTABLE_GROWTH_SHARE 0.05

/* Whose process the kernel killed. */
enum victim {
    NEIGHBOUR,
    PROBABLY_OURS,
    OURS
};

static double kib(int64_t value)
{
    return jg_real(value) * JG_KIB;
}

/* A child that no sample saw still leaves its high-water mark: in the job's own cgroup, or when
 * the command ends. */
static bool had_unseen_spike(const struct jg_digest *digest, double limit)
{
    double peak = jg_digest_track(digest, JG_MEMORY_LARGEST_PROCESS, JG_TREE)->high;
    if (jg_peak_source_find(digest) == JG_PEAK_FROM_CGROUP)
        peak = jg_larger(peak, jg_peak_bytes(digest));
    double sampled = jg_digest_track(digest, JG_MEMORY, JG_TREE)->high;
    return peak >= SURE_VICTIM_SHARE * limit && peak > sampled + MAJOR_SHARE * limit;
}

/* Whether the kernel killed several processes, and so not only the largest. */
static bool killed_many(const struct jg_kill *kill, const struct jg_digest *digest)
{
    return kill->count > 1 || digest->allocation.kills_whole_group == 1;
}

static bool is_clearly_a_neighbours(const struct jg_kill *kill, const struct jg_digest *digest,
                                    double size)
{
    if (strcmp(kill->counted_by, "job") == 0) /* in another cgroup of the scheduler's job */
        return true;
    bool others_freed_more =
        kib(kill->others_freed_kib) > jg_larger(size, LIKELY_VICTIM_SHARE * kib(kill->limit_kib));
    if (others_freed_more && !killed_many(kill, digest))
        return true;
    /* The machine's count rises for anybody's kill, so a process of the job must be known to have
     * been killed, or be so large that the kernel would have picked it. */
    return strcmp(kill->counted_by, "machine") == 0 && kill->had_sigkill != 1 &&
           size < MAJOR_SHARE * jg_digest_track(digest, JG_MEMORY_TOTAL, JG_HOST)->high;
}

/* For a kill with which a process of `size` bytes is known to have died of SIGKILL. The job `held`
 * so many bytes in all. */
static enum victim victim_with_sigkill(const struct jg_kill *kill, const struct jg_digest *digest,
                                       double size, double held)
{
    double limit = kib(kill->limit_kib);
    bool is_in_our_cgroup = strcmp(kill->counted_by, "cgroup") == 0;
    /* The kernel counts a kill in its victim's cgroup, and this one held nobody else. */
    if (is_in_our_cgroup && jg_peak_source_find(digest) == JG_PEAK_FROM_CGROUP)
        return OURS;
    /* A process that fills /dev/shm is small, but nobody is larger. */
    bool is_large_enough = size >= POSSIBLE_VICTIM_SHARE * limit || held >= MAJOR_SHARE * limit ||
                           killed_many(kill, digest);
    /* Between two samples a neighbour may have grown larger, in the room that was left. */
    bool has_rival = limit - jg_larger(kib(kill->used_kib), held) > size &&
                     !killed_many(kill, digest) && is_in_our_cgroup &&
                     digest->allocation.memory_kind != JG_LIMIT_MACHINE;
    if (is_large_enough && !has_rival)
        return OURS;
    if (is_large_enough && !jg_known(digest->allocation.rank))
        return PROBABLY_OURS;
    return had_unseen_spike(digest, limit) ? PROBABLY_OURS : NEIGHBOUR;
}

static enum victim find_victim(const struct jg_kill *kill, const struct jg_digest *digest)
{
    double limit = kib(kill->limit_kib);
    double size = jg_larger(kib(kill->size_kib), 0);
    double held = jg_larger(kib(kill->held_kib), size);
    if (is_clearly_a_neighbours(kill, digest, size))
        return NEIGHBOUR;
    if (kill->had_sigkill == 1)
        return victim_with_sigkill(kill, digest, size, held);
    /* The job filled the limit, and its process was larger than all its neighbours together. */
    bool was_largest = held >= SURE_VICTIM_SHARE * limit && size >= kib(kill->used_kib) - held;
    if (size >= SURE_VICTIM_SHARE * limit || (was_largest && size >= POSSIBLE_VICTIM_SHARE * limit))
        return OURS;
    if (size >= LIKELY_VICTIM_SHARE * limit || (was_largest && size > 0))
        return PROBABLY_OURS;
    return had_unseen_spike(digest, limit) ? PROBABLY_OURS : NEIGHBOUR;
}

static void add_limit_evidence(struct jg_outcome *outcome, const struct jg_digest *digest,
                               double used, double limit)
{
    const struct jg_allocation *allocation = &digest->allocation;
    bool is_allocation = jg_real(allocation->memory_bytes) > limit - JG_MIB;
    jg_outcome_add_evidence(outcome,
                            "The limit was %s (%s); the last sample before the kill saw %s in use.",
                            jg_format_size(limit).text,
                            is_allocation ? allocation->memory_source : "the nearest cgroup limit",
                            jg_format_size(used).text);
    struct jg_peak_parts parts = jg_peak_parts_find(digest);
    struct jg_parts_label notable = jg_describe_peak_parts(&parts);
    if (notable.text[0])
        jg_outcome_add_evidence(outcome, "The peak of %s included %s.",
                                jg_format_size(jg_peak_bytes(digest)).text, notable.text);
    double in_shm = jg_uncounted_shm_bytes(digest);
    if (in_shm >= NOTABLE_SHM_SHARE * limit)
        jg_outcome_add_evidence(outcome,
                                "Files in /dev/shm count as memory, and the job had %s there.",
                                jg_format_size(in_shm).text);
}

static void add_growth_evidence(struct jg_outcome *outcome, const struct jg_grower *grower)
{
    if (grower->name[0])
        jg_outcome_add_evidence(
            outcome, JG_EVIDENCE_OF_GROWTH "%s for the last %s, in %lld %s process%s.",
            jg_format_rate(grower->bytes_per_second).text, jg_format_duration(grower->seconds).text,
            (long long)grower->processes, grower->name, grower->processes == 1 ? "" : "es");
}

static void add_kill_evidence(struct jg_outcome *outcome, const struct jg_digest *digest,
                              const struct jg_digested_kill *found, enum victim victim)
{
    const struct jg_kill *kill = &found->kill;
    struct jg_label when = jg_format_duration(jg_seconds(kill->time_us));
    if (jg_known(kill->pid) &&
        (victim == OURS || kib(kill->size_kib) >= LIKELY_VICTIM_SHARE * kib(kill->limit_kib)))
        jg_outcome_add_evidence(
            outcome, "At %s the kernel counted an OOM kill, and %s (pid %lld) %s.", when.text,
            kill->name, (long long)kill->pid,
            kill->had_sigkill == 1 ? "died of SIGKILL" : "vanished at that moment");
    else
        jg_outcome_add_evidence(
            outcome,
            "At %s the kernel counted an OOM kill, and a process of this job ended at that moment.",
            when.text);
    add_limit_evidence(outcome, digest, kib(kill->used_kib), kib(kill->limit_kib));
    add_growth_evidence(outcome, &found->grower);
}

static bool judge_counted_kills(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    const struct jg_digested_kill *surest = NULL;
    const struct jg_kill *foreign = NULL;
    enum victim victim = NEIGHBOUR;
    JG_EACH_ITEM (found, &digest->kills, const struct jg_digested_kill) {
        enum victim whose = find_victim(&found->kill, digest);
        if (whose > victim) {
            surest = found;
            victim = whose;
        }
        if (whose == NEIGHBOUR && !foreign && strcmp(found->kill.counted_by, "machine") != 0)
            foreign = &found->kill;
    }
    if (surest) {
        add_kill_evidence(outcome, digest, surest, victim);
        outcome->victim_pid = surest->kill.pid;
        outcome->killed_us = surest->kill.time_us;
        bool ended_with_it = jg_outcome_died_of(outcome, SIGKILL) &&
                             jg_seconds(digest->end.time_us) - jg_seconds(surest->kill.time_us) <
                                 JG_FOLLOWING_SECONDS;
        outcome->lost_worker =
            digest->has_end && !ended_with_it && surest->kill.pid != digest->start.pid;
        if (outcome->kind != JG_OUTCOME_RUNNING)
            outcome->certain =
                victim == OURS ||
                (ended_with_it && (surest->kill.had_sigkill != 1 ||
                                   had_unseen_spike(digest, kib(surest->kill.limit_kib))));
    } else if (foreign && (digest->has_end || digest->allocation.kills_whole_group != 1)) {
        jg_outcome_add_evidence(
            outcome,
            "At %s the kernel killed a neighbour in the same cgroup for lack of "
            "memory. That process was not part of this command.",
            jg_format_duration(jg_seconds(foreign->time_us)).text);
    }
    return surest != NULL;
}

/* Whether the last samples were so near the limit, or heading for it so fast, that the next would
 * have met it. */
static bool was_at_the_limit(const struct jg_digest *digest, double *used, double *limit)
{
    const struct jg_last_approach *approach = &digest->approach;
    *used = approach->used_bytes;
    *limit = approach->limit_bytes;
    double swapped = jg_larger(jg_digest_track(digest, JG_SWAP, JG_CGROUP)->last,
                               jg_digest_track(digest, JG_SWAP, JG_TREE)->last);
    double swap_left =
        digest->allocation.memory_kind == JG_LIMIT_GIVEN
            ? 0
            : jg_larger(jg_real(digest->allocation.swap_bytes) - jg_larger(swapped, 0), 0);
    double rate = jg_larger(approach->bytes_per_second, 0);
    double ahead =
        jg_larger(LOOK_AHEAD_GAPS * jg_seconds(digest->last_gap_us), LEAST_LOOK_AHEAD_SECONDS);
    double reach = *used + rate * ahead - swap_left;
    bool rising = rate * RISING_SECONDS > *limit - *used;
    /* Where others fill the limit the kernel picks one of them, unless it takes the whole group. */
    double own = jg_most_held_bytes(digest) * jg_larger(jg_real(digest->allocation.local_ranks), 1);
    if (own < MAJOR_SHARE * *used && digest->allocation.kills_whole_group != 1)
        return false;
    return *used >= MAJOR_SHARE * *limit && reach >= *limit * (rising ? NEAR_SHARE : JG_FULL_SHARE);
}

/* Where the kernel's count of OOM kills cannot be read, or jobgauge died before it could read it.
 */
static bool judge_without_count(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    double used;
    double limit;
    bool unfinished = outcome->kind == JG_OUTCOME_UNKNOWN && !digest->has_end;
    if (!unfinished && !jg_outcome_died_of(outcome, SIGKILL))
        return false;
    bool near = was_at_the_limit(digest, &used, &limit);
    double counted = jg_larger(jg_digest_track(digest, JG_OOM_KILLS, JG_CGROUP)->last,
                               jg_digest_track(digest, JG_OOM_KILLS, JG_HOST)->last);
    if (!unfinished && !isnan(counted)) {
        if (counted == 0)
            jg_outcome_add_evidence(
                outcome, "The kernel counted no OOM kill, so the SIGKILL came from elsewhere.%s",
                near ? " Memory was at its limit, which some schedulers enforce themselves." : "");
        return false;
    }
    /* A limit that the job has lived beyond, or that is only a request, kills nobody. */
    bool is_enforced = digest->allocation.memory_kind != JG_LIMIT_REQUESTED &&
                       (digest->allocation.memory_kind != JG_LIMIT_GIVEN ||
                        digest->approach.seconds_over < SURVIVED_SECONDS);
    if (near && !is_enforced)
        jg_outcome_add_evidence(outcome,
                                "Memory was at or over its limit, which the kernel does not "
                                "enforce here, though a scheduler may.");
    if (!near || !is_enforced)
        return false;
    outcome->certain = false;
    jg_outcome_add_evidence(
        outcome, "%s",
        unfinished ? digest->allocation.kills_whole_group == 1
                         ? "The recording stops at the memory limit, in a cgroup where the kernel "
                           "kills everything at once, jobgauge too."
                         : "The recording stops at the memory limit, as it does when jobgauge is "
                           "killed with the job."
                   : "SIGKILL came at the memory limit, but this kernel does not count its kills.");
    add_limit_evidence(outcome, digest, used, limit);
    struct jg_grower grower =
        jg_growth_log_find(&digest->growth, digest->approach.time_us, NOTABLE_GROWTH_SHARE * used);
    add_growth_evidence(outcome, &grower);
    return true;
}

bool jg_judge_oom_kill(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    bool killed = judge_counted_kills(outcome, digest) || judge_without_count(outcome, digest);
    if (!killed || outcome->kind == JG_OUTCOME_RUNNING)
        return false;
    outcome->kind = JG_OUTCOME_OOM_KILL;
    return true;
}
