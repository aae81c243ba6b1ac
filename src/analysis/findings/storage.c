/* A job that waits for storage: `io-wait` for its files, `thrashing` for pages that did not fit in
 * memory. */
#include "analysis/findings/rules.h"

#define LEAST_BLOCKED_THREADS 0.25
/* Of the time that the threads spent either waiting or on a CPU. */
#define WAITING_SHARE 0.4
#define WAITING_SHARE_OF_JOB 0.3
/* Bytes a second. A wait with less traffic is of another kind, such as a parent's in vfork(). */
#define LEAST_TRAFFIC (16.0 * JG_KIB)
/* A job that waits for reads slower than this is reading small files. */
#define SMALL_FILES_RATE (10.0 * JG_MIB)

/* Major faults a second, while memory and cache fill this share of the limit. */
#define THRASHING_FAULTS 20.0
#define FULL_SHARE 0.75
#define THRASHING_SHARE_OF_JOB 0.1
/* A first pass over a mapped file faults too. Faults are on pages that the job had before if the
 * kernel counts half a page of refaults for each, or this much is in swap. Where refaults are not
 * counted, only a much higher rate of faults shows it. */
#define REFAULT_BYTES_PER_FAULT (2.0 * JG_KIB)
#define THRASHING_SWAP_BYTES (16.0 * JG_MIB)
#define UNMISTAKABLE_FAULTS (10 * THRASHING_FAULTS)
#define NOTABLE_SWAP_BYTES (1.0 * JG_MIB)

static double waiting_share(double blocked, double running)
{
    return blocked / (blocked + running);
}

static double rate_of(const struct jg_rule_input *input, enum jg_metric metric, jg_bucket_set set)
{
    return jg_larger(jg_mean_during(jg_rule_input_track(input, metric), set), 0);
}

bool jg_find_io_wait(const struct jg_rule_input *input, struct jg_finding *finding)
{
    struct jg_curve blocked = jg_curve_smooth(input, input->blocked);
    struct jg_curve share = jg_curve_smooth(input, input->cpu_time);
    for (int i = 0; i < input->buckets; i++)
        share.at[i] = waiting_share(blocked.at[i], share.at[i]);
    jg_bucket_set waiting = jg_when_at_least(input, blocked, LEAST_BLOCKED_THREADS) &
                            jg_when_at_least(input, share, WAITING_SHARE);
    /* The kernel does not count all network filesystems as storage. */
    double read = rate_of(input, JG_DISK_READ, waiting),
           written = rate_of(input, JG_DISK_WRITTEN, waiting);
    if (read + written == 0) {
        read = rate_of(input, JG_IO_READ, waiting);
        written = rate_of(input, JG_IO_WRITTEN, waiting);
    }
    if (!jg_lasts_long_enough(input, waiting, WAITING_SHARE_OF_JOB) ||
        read + written < LEAST_TRAFFIC)
        return false;

    double threads = jg_mean_during(input->blocked, waiting),
           used = jg_mean_during(input->cpu_time, waiting);
    jg_finding_set_span(finding, input, waiting,
                        waiting_share(threads, used) * jg_smaller(threads + used, 1));
    jg_finding_set_message(finding, "The job spent %s of its working time waiting for storage.",
                           jg_format_percent(100 * waiting_share(threads, used)).text);
    jg_finding_add_evidence(finding, "On average %.2f threads waited and %.2f ran.", threads, used);
    jg_finding_add_evidence(finding, "The job read %s and wrote %s.", jg_format_rate(read).text,
                            jg_format_rate(written).text);
    finding->suggestion = written > read
                              ? "Write in larger pieces, sync less often, or write to a local disk."
                          : read < SMALL_FILES_RATE
                              ? "Pack small files into large ones, or copy them to a local disk."
                              : "Read ahead in other threads, or copy the data to a faster disk.";
    return true;
}

/* When memory and cached files together left the kernel little room. */
static jg_bucket_set when_full(const struct jg_rule_input *input)
{
    const struct jg_digest *digest = input->digest;
    const struct jg_track *cache = jg_digest_track(digest, JG_MEMORY_CACHE, JG_CGROUP);
    if (digest->allocation.memory_kind != JG_LIMIT_ENFORCED || isnan(cache->high))
        cache = jg_rule_input_track(input, JG_MEMORY_MAPPED_FILES);
    const struct jg_track *limit = jg_digest_track(digest, JG_MEMORY_LIMIT, JG_ALLOCATION);
    struct jg_curve share = jg_curve_of(jg_digest_track(digest, JG_MEMORY, JG_ALLOCATION));
    for (int i = 0; i < input->buckets; i++)
        share.at[i] =
            (share.at[i] + jg_larger(jg_track_level(cache, i), 0)) / jg_track_level(limit, i);
    return jg_when_at_least(input, share, FULL_SHARE);
}

bool jg_find_thrashing(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_digest *digest = input->digest;
    const struct jg_track *major = jg_rule_input_track(input, JG_MAJOR_FAULTS);
    jg_bucket_set faulting =
        jg_when_at_least(input, jg_curve_of(major), THRASHING_FAULTS) & when_full(input);
    double faults = jg_mean_during(major, faulting);
    double refaults = jg_mean_during(jg_digest_track(digest, JG_REFAULTS, JG_CGROUP), faulting);
    double swapped = jg_mean_during(jg_rule_input_track(input, JG_SWAP), faulting);
    bool had_pages_before = refaults >= REFAULT_BYTES_PER_FAULT * faults ||
                            swapped >= THRASHING_SWAP_BYTES ||
                            (isnan(refaults) && faults >= UNMISTAKABLE_FAULTS);
    if (!jg_lasts_long_enough(input, faulting, THRASHING_SHARE_OF_JOB) || !had_pages_before)
        return false;

    double used = jg_mean_during(input->cpu_time, faulting);
    double stalled = waiting_share(jg_mean_during(input->blocked, faulting), used);
    if (digest->allocation.memory_kind == JG_LIMIT_ENFORCED)
        stalled = jg_larger(
            stalled,
            jg_mean_during(jg_digest_track(digest, JG_MEMORY_FULL_PRESSURE, JG_CGROUP), faulting));
    jg_finding_set_span(finding, input, faulting, stalled);
    jg_finding_set_message(
        finding, "The job thrashed: the pages that it keeps using do not fit in %s.",
        jg_format_size(
            jg_mean_during(jg_digest_track(digest, JG_MEMORY_LIMIT, JG_ALLOCATION), faulting))
            .text);
    jg_finding_add_evidence(finding, "It waited for the disk on %.0f page faults a second.",
                            faults);
    if (refaults > 0)
        jg_finding_add_evidence(finding,
                                "Pages that the kernel had just evicted were read again at %s.",
                                jg_format_rate(refaults).text);
    if (swapped >= NOTABLE_SWAP_BYTES)
        jg_finding_add_evidence(finding, "%s were in swap.", jg_format_size(swapped).text);
    finding->suggestion = "Request more memory, or work on less of the data at a time.";
    return true;
}
