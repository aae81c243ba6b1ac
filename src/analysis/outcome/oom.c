/* Whether the kernel killed a process of this job for lack of memory. */
#include <signal.h>

#include "analysis/outcome/causes.h"
#include "analysis/summary/peak.h"
#include "base/clock.h"
#include "base/units.h"

#define NEAR_SHARE 0.9
#define FULL_SHARE 0.98
/* A killed process takes a moment to give its memory back, and its parent to follow. */
#define AFTERMATH_SECONDS 5.0

enum blame {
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
static bool left_a_mark(const struct jg_digest *digest, double limit)
{
    double peak = jg_digest_track(digest, JG_MEMORY_LARGEST_PROCESS, JG_TREE)->high;
    if (jg_peak_source_find(digest) == JG_PEAK_FROM_CGROUP)
        peak = jg_larger(peak, jg_peak_bytes(digest));
    double sampled = jg_digest_track(digest, JG_MEMORY, JG_TREE)->high;
    return peak >= limit / 2 && peak > sampled + limit / 4;
}

/* The kernel picks the largest process that counts against the limit. */
static enum blame blame_of(const struct jg_kill *kill, const struct jg_digest *digest)
{
    double limit = kib(kill->limit_kib);
    double size = jg_larger(kib(kill->size_kib), 0);
    double held = jg_larger(kib(kill->held_kib), size);
    bool takes_many = kill->count > 1 || digest->allocation.kills_whole_group == 1;
    if (strcmp(kill->counted_by, "job") == 0 ||
        (kib(kill->others_freed_kib) > jg_larger(size, limit / 16) && !takes_many))
        return NEIGHBOUR;
    /* The machine's count rises for anybody's kill, so a process of the job must be known to have
     * been killed, or be so large that the kernel would have picked it. */
    if (strcmp(kill->counted_by, "machine") == 0 && kill->had_sigkill != 1 &&
        size < jg_digest_track(digest, JG_MEMORY_TOTAL, JG_HOST)->high / 4)
        return NEIGHBOUR;
    /* The kernel counts a kill in its victim's cgroup, and this one held nobody else. */
    if (kill->had_sigkill == 1 && strcmp(kill->counted_by, "cgroup") == 0 &&
        jg_peak_source_find(digest) == JG_PEAK_FROM_CGROUP)
        return OURS;
    /* A process that fills /dev/shm is small, but nobody is larger. */
    bool large_enough = size >= limit / 64 || held >= limit / 4 || takes_many;
    /* Between two samples someone else may have grown larger. Or the whole machine ran out. */
    bool has_rival = limit - jg_larger(kib(kill->used_kib), held) > size && !takes_many &&
                     strcmp(kill->counted_by, "cgroup") == 0 &&
                     digest->allocation.memory_kind != JG_LIMIT_MACHINE;
    if (kill->had_sigkill == 1 && large_enough && !has_rival)
        return OURS;
    if (kill->had_sigkill == 1 && large_enough && !jg_known(digest->allocation.rank))
        return PROBABLY_OURS;
    if (kill->had_sigkill == 1)
        return left_a_mark(digest, limit) ? PROBABLY_OURS : NEIGHBOUR;
    if (size >= limit / 2 ||
        (held >= limit / 2 && size >= kib(kill->used_kib) - held && size >= limit / 64))
        return OURS;
    if (size >= limit / 16 || (size > 0 && held >= limit / 2 && size >= kib(kill->used_kib) - held))
        return PROBABLY_OURS;
    return left_a_mark(digest, limit) ? PROBABLY_OURS : NEIGHBOUR;
}

static void tell_of_limit(struct jg_outcome *outcome, const struct jg_digest *digest, double used,
                          double limit)
{
    const struct jg_allocation *allocation = &digest->allocation;
    bool is_allocation = jg_real(allocation->memory_bytes) > limit - JG_MIB;
    jg_outcome_add_evidence(outcome, "The limit was %s (%s); the last sample before saw %s in use.",
                            jg_format_size(limit).text,
                            is_allocation ? allocation->memory_source : "the nearest cgroup limit",
                            jg_format_size(used).text);
    struct jg_peak_parts parts = jg_peak_parts_find(digest);
    struct jg_parts_label notable = jg_describe_peak_parts(&parts);
    if (notable.text[0])
        jg_outcome_add_evidence(outcome, "The peak of %s included %s.",
                                jg_format_size(jg_peak_bytes(digest)).text, notable.text);
    double beside = jg_bytes_beside_peak(digest);
    if (beside >= limit / 10)
        jg_outcome_add_evidence(outcome,
                                "Files in /dev/shm count as memory, and the job had %s there.",
                                jg_format_size(beside).text);
}

static void tell_of_growth(struct jg_outcome *outcome, const struct jg_grower *grower)
{
    if (grower->name[0])
        jg_outcome_add_evidence(
            outcome, JG_EVIDENCE_OF_GROWTH "%s/s for the last %s, in %lld %s process%s.",
            jg_format_size(grower->bytes_per_second).text, jg_format_duration(grower->seconds).text,
            (long long)grower->processes, grower->name, grower->processes == 1 ? "" : "es");
}

static void tell_of_kill(struct jg_outcome *outcome, const struct jg_digest *digest,
                         const struct jg_digested_kill *found, enum blame blame)
{
    const struct jg_kill *kill = &found->kill;
    struct jg_label when = jg_format_duration(jg_seconds(kill->time_us));
    if (jg_known(kill->pid) && (blame == OURS || kib(kill->size_kib) >= kib(kill->limit_kib) / 16))
        jg_outcome_add_evidence(
            outcome, "At %s the kernel counted an OOM kill, and %s (pid %lld) %s with it.",
            when.text, kill->name, (long long)kill->pid,
            kill->had_sigkill == 1 ? "died of SIGKILL" : "vanished");
    else
        jg_outcome_add_evidence(
            outcome,
            "At %s the kernel counted an OOM kill, and a process of this job ended with it.",
            when.text);
    tell_of_limit(outcome, digest, kib(kill->used_kib), kib(kill->limit_kib));
    tell_of_growth(outcome, &found->grower);
}

static bool judge_counted_kills(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    const struct jg_digested_kill *worst = NULL;
    const struct jg_kill *foreign = NULL;
    enum blame worst_blame = NEIGHBOUR;
    for (size_t i = 0; i < JG_ITEM_COUNT(&digest->kills, struct jg_digested_kill); i++) {
        const struct jg_digested_kill *found =
            &JG_ITEMS(&digest->kills, struct jg_digested_kill)[i];
        enum blame blame = blame_of(&found->kill, digest);
        if (blame > worst_blame)
            worst = found;
        worst_blame = blame > worst_blame ? blame : worst_blame;
        if (blame == NEIGHBOUR && !foreign && strcmp(found->kill.counted_by, "machine") != 0)
            foreign = &found->kill;
    }
    if (worst) {
        tell_of_kill(outcome, digest, worst, worst_blame);
        outcome->victim_pid = worst->kill.pid;
        outcome->killed_us = worst->kill.time_us;
        bool ended_with_it =
            jg_outcome_points_to(outcome, SIGKILL) &&
            jg_seconds(digest->end.time_us) - jg_seconds(worst->kill.time_us) < AFTERMATH_SECONDS;
        outcome->lost_worker =
            digest->has_end && !ended_with_it && worst->kill.pid != digest->start.pid;
        if (outcome->kind != JG_OUTCOME_RUNNING)
            outcome->certain = worst_blame == OURS ||
                               (ended_with_it && (worst->kill.had_sigkill != 1 ||
                                                  left_a_mark(digest, kib(worst->kill.limit_kib))));
    } else if (foreign && (digest->has_end || digest->allocation.kills_whole_group != 1)) {
        jg_outcome_add_evidence(
            outcome,
            "At %s the kernel killed a neighbour in the same cgroup for lack of "
            "memory. It was not a process of this command.",
            jg_format_duration(jg_seconds(foreign->time_us)).text);
    }
    return worst != NULL;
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
    double reach = *used + rate * jg_larger(3 * jg_seconds(digest->last_gap_us), 0.3) - swap_left;
    bool rising = rate * 600 > *limit - *used;
    /* Where others fill the limit the kernel picks one of them, unless it takes the whole group. */
    double own = jg_most_held_bytes(digest) * jg_larger(jg_real(digest->allocation.local_ranks), 1);
    if (own < *used / 4 && digest->allocation.kills_whole_group != 1)
        return false;
    return *used >= *limit / 4 && reach >= *limit * (rising ? NEAR_SHARE : FULL_SHARE);
}

static bool judge_without_count(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    double used;
    double limit;
    bool unfinished = outcome->kind == JG_OUTCOME_UNKNOWN && !digest->has_end;
    if (!unfinished && !jg_outcome_points_to(outcome, SIGKILL))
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
    bool is_enforced =
        digest->allocation.memory_kind != JG_LIMIT_REQUESTED &&
        (digest->allocation.memory_kind != JG_LIMIT_GIVEN || digest->approach.seconds_over < 1);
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
    tell_of_limit(outcome, digest, used, limit);
    struct jg_grower grower =
        jg_growth_log_find(&digest->growth, digest->approach.time_us, used / 20);
    tell_of_growth(outcome, &grower);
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
