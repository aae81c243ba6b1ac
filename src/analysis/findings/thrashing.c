/* `thrashing`: a job that more memory would speed up. base/thrashing.h has the rule. */
#include "base/thrashing.h"

#include "analysis/findings/rules.h"

#define LEAST_SHARE_OF_JOB 0.1
/* A cgroup is read once a second, so its rates mean little over less than a few. */
#define WINDOW_SECONDS 3.0
/* A window reaches beyond a burst. A bucket counts only if the job then lost this much time. */
#define LEAST_LOST_TIME 0.05
#define NOTABLE_SWAP_BYTES (1.0 * JG_MIB)
#define NOTABLE_PRESSURE 0.1

static double mean(const struct jg_rule_input *input, enum jg_metric metric, enum jg_scope scope,
                   jg_bucket_set set)
{
    return jg_mean_during(jg_digest_track(input->digest, metric, scope), set);
}

static double total(const struct jg_rule_input *input, enum jg_metric metric, enum jg_scope scope,
                    jg_bucket_set set)
{
    return jg_track_high(jg_digest_track(input->digest, metric, scope), 63 - __builtin_clzll(set));
}

static struct jg_paging paging_during(const struct jg_rule_input *input, jg_bucket_set set)
{
    const struct jg_allocation *allocation = &input->digest->allocation;
    bool is_enforced = allocation->memory_kind == JG_LIMIT_ENFORCED;
    double cache = mean(input, JG_MEMORY_CACHE, JG_CGROUP, set);
    return (struct jg_paging){
        .limit = mean(input, JG_MEMORY_LIMIT, JG_ALLOCATION, set),
        .used = mean(input, JG_MEMORY, JG_ALLOCATION, set),
        .cache =
            is_enforced && cache >= 0 ? cache : mean(input, JG_MEMORY_MAPPED_FILES, JG_TREE, set),
        .major_faults = mean(input, JG_MAJOR_FAULTS, JG_TREE, set),
        .disk_read = mean(input, JG_DISK_READ, JG_TREE, set),
        .disk_written = mean(input, JG_DISK_WRITTEN, JG_TREE, set),
        .io_read = mean(input, JG_IO_READ, JG_TREE, set),
        .cpu_time = mean(input, JG_CPU_TIME, JG_TREE, set),
        .system_time = mean(input, JG_CPU_SYSTEM_TIME, JG_TREE, set),
        .blocked = mean(input, JG_THREADS_BLOCKED, JG_TREE, set),
        .refaults = mean(input, JG_REFAULTS, JG_CGROUP, set),
        .recent_refaults = mean(input, JG_RECENT_REFAULTS, JG_CGROUP, set),
        .pressure = is_enforced ? mean(input, JG_MEMORY_PRESSURE, JG_CGROUP, set) : NAN,
        .all_read = total(input, JG_DISK_READ, JG_TREE, set),
        .all_written = total(input, JG_DISK_WRITTEN, JG_TREE, set),
        .all_refaults = total(input, JG_REFAULTS, JG_CGROUP, set),
        /* These proofs come late, and hold for the time before them too. */
        .all_recent_refaults = jg_digest_track(input->digest, JG_RECENT_REFAULTS, JG_CGROUP)->high,
        .all_mapped_reread = jg_rule_input_track(input, JG_MAPPED_REREAD)->high,
        .ranks = jg_real(allocation->local_ranks),
        .is_enforced = is_enforced};
}

static jg_bucket_set when_thrashing(const struct jg_rule_input *input)
{
    int reach = (int)jg_smaller(WINDOW_SECONDS / 2 / input->bucket_seconds, JG_TRACK_BUCKETS);
    jg_bucket_set set = 0;
    for (int i = 0; i < input->buckets; i++) {
        struct jg_paging paging =
            paging_during(input, jg_buckets_between((int)jg_max(i - reach, 0),
                                                    (int)jg_min(i + reach, input->buckets - 1)));
        if (jg_thrashing_of(&paging, JG_THRASHING_RATE) != JG_NOT_THRASHING)
            set |= jg_bucket_bit(i);
    }
    struct jg_curve system = jg_curve_smooth(input, jg_rule_input_track(input, JG_CPU_SYSTEM_TIME));
    return set & (jg_when_at_least(input, jg_curve_smooth(input, input->blocked), LEAST_LOST_TIME) |
                  jg_when_at_least(input, system, LEAST_LOST_TIME));
}

bool jg_find_thrashing(const struct jg_rule_input *input, struct jg_finding *finding)
{
    jg_bucket_set thrashing = when_thrashing(input);
    if (!jg_lasts_long_enough(input, thrashing, LEAST_SHARE_OF_JOB))
        return false;

    struct jg_paging paging = paging_during(input, thrashing);
    double stalled = paging.blocked / (paging.blocked + paging.cpu_time);
    if (paging.is_enforced)
        stalled = jg_larger(stalled, mean(input, JG_MEMORY_FULL_PRESSURE, JG_CGROUP, thrashing));
    jg_finding_set_span(finding, input, thrashing, stalled);
    jg_finding_set_message(finding,
                           "The job thrashed: the pages that it keeps using do not fit in %s.",
                           jg_format_size(paging.limit).text);
    if (paging.pressure >= NOTABLE_PRESSURE)
        jg_finding_add_evidence(finding, "It waited for memory %s of the time.",
                                jg_format_percent(100 * jg_smaller(paging.pressure, 1)).text);
    if (paging.major_faults >= 1)
        jg_finding_add_evidence(finding, "It waited for the disk on %.0f page faults a second.",
                                paging.major_faults);
    if (paging.refaults > 0)
        jg_finding_add_evidence(finding, "Pages that the kernel had evicted were read again at %s.",
                                jg_format_rate(paging.refaults).text);
    double swapped = mean(input, JG_SWAP, JG_TREE, thrashing);
    if (swapped >= NOTABLE_SWAP_BYTES)
        jg_finding_add_evidence(finding, "%s were in swap.", jg_format_size(swapped).text);
    finding->suggestion = "Request more memory, or work on less of the data at a time.";
    return true;
}
