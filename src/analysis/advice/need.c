#include "analysis/advice/need.h"

#include <stdlib.h>

#include "analysis/advice/advice.h"
#include "analysis/digest/digest.h"
#include "analysis/summary/peak.h"
#include "base/clock.h"

/* Room for what the tree's figure leaves out: page tables, the kernel's own, and jobgauge. */
#define OVERHEAD_BYTES (4.0 * JG_MIB)
/* A cgroup that held more than this before the job began has other tenants. */
#define EMPTY_CGROUP_BYTES (16.0 * JG_MIB)
/* A core that is needed for less than this share of its time is not worth asking for. */
#define SPARE_CORE_SHARE 0.15
/* On a crowded machine a thread that only wakes now and then, as at the end of a pipe, is runnable
 * for much longer than it runs. */
#define SPARE_RUNNABLE_SHARE 0.3
/* A job is stalled once it has used less than this of a core, of its GPUs and of the disks for this
 * long. */
#define STALLED_SECONDS 30.0
#define STALLED_SHARE 0.01
#define STALLED_BYTES_PER_SECOND (64.0 * JG_KIB)

enum {
    /* Cores are enough for this much of the run, so that a brief burst buys none. */
    CORES_PERCENTILE = 80,
};

static double highest(const struct jg_digest *digest, enum jg_metric metric, enum jg_scope scope)
{
    return jg_larger(jg_digest_track(digest, metric, scope)->high, 0);
}

/* Only a cgroup that holds this job alone counts: a scheduler's, or one that limits a node's ranks.
 * Any other may hold neighbours. */
static void find_in_cgroup(struct jg_need *need, const struct jg_digest *digest)
{
    const struct jg_track *cgroup = jg_digest_track(digest, JG_MEMORY, JG_CGROUP);
    need->cgroup_bytes = need->beside_bytes = NAN;
    if (digest->allocation.owns_cgroup == 1) {
        need->cgroup_bytes = cgroup->high + highest(digest, JG_SWAP, JG_CGROUP);
        need->beside_bytes =
            cgroup->first - jg_larger(jg_digest_track(digest, JG_MEMORY, JG_TREE)->first, 0);
    } else if (jg_allocation_is_shared_by_ranks(&digest->allocation) &&
               digest->allocation.memory_kind == JG_LIMIT_ENFORCED) {
        need->cgroup_bytes =
            cgroup->high - (cgroup->first > EMPTY_CGROUP_BYTES ? cgroup->first : 0);
    }
}

static void find_memory(struct jg_need *need, const struct jg_digest *digest)
{
    double possible = jg_possible_peak_bytes(digest);
    double spike = jg_larger(possible - jg_digest_track(digest, JG_MEMORY, JG_TREE)->high, 0);
    /* A spike that fell between samples came on top of all that they saw. */
    double tree = jg_uncounted_shm_bytes(digest) > 0 && !isnan(possible)
                      ? jg_larger(possible, jg_most_held_bytes(digest) + spike)
                      : possible;
    need->bytes = tree + highest(digest, JG_SWAP, JG_TREE) + OVERHEAD_BYTES +
                  jg_larger(jg_real(digest->start.logger_bytes), 0);
    need->uncertain_bytes = possible - jg_peak_bytes(digest);
    need->spike_bytes = spike;
    need->mapped_bytes = highest(digest, JG_MEMORY_MAPPED_FILES, JG_TREE);
    need->used_bytes = highest(digest, JG_MEMORY, JG_ALLOCATION);
    find_in_cgroup(need, digest);
}

static double usual_level(const struct jg_digest *digest, enum jg_metric metric)
{
    double means[JG_TRACK_BUCKETS];
    size_t count = jg_track_means(jg_digest_track(digest, metric, JG_TREE), means);
    qsort(means, count, sizeof means[0], jg_compare_doubles);
    return count ? means[count * CORES_PERCENTILE / 100] : NAN;
}

static double cores_wanted(const struct jg_digest *digest)
{
    double wall = jg_seconds(jg_digest_run_us(digest));
    double mean = wall > 0 ? jg_digest_track(digest, JG_CPU_TIME, JG_TREE)->high / wall : NAN;
    double busy = jg_larger(usual_level(digest, JG_CPU_CORES), mean);
    if (isnan(busy))
        return NAN;
    double runnable = usual_level(digest, JG_THREADS_RUNNABLE);
    return jg_larger(jg_larger(busy - SPARE_CORE_SHARE, runnable - SPARE_RUNNABLE_SHARE), 0);
}

static bool has_filled_quota(const struct jg_digest *digest)
{
    double ranks = jg_larger(jg_real(digest->allocation.local_ranks), 1);
    return !(jg_digest_track(digest, JG_CPU_TIME, JG_TREE)->high * ranks <
             (1 - JG_CROWDED_SHARE) * jg_digest_track(digest, JG_CPU_TIME, JG_CGROUP)->high);
}

static bool is_working(const struct jg_digest *digest, int bucket)
{
    static const enum jg_metric transfers[] = {JG_DISK_READ, JG_DISK_WRITTEN, JG_IO_READ,
                                               JG_IO_WRITTEN};
    bool works =
        jg_track_level(jg_digest_track(digest, JG_CPU_TIME, JG_TREE), bucket) >= STALLED_SHARE;
    for (size_t i = 0; i < JG_COUNT(transfers); i++)
        works |= jg_track_level(jg_digest_track(digest, transfers[i], JG_TREE), bucket) >=
                 STALLED_BYTES_PER_SECOND;
    JG_EACH_ITEM (gpu, &digest->gpus, const struct jg_gpu_record)
        works |= jg_track_level(jg_digest_track_on(digest, JG_GPU_JOB_UTIL, gpu->device), bucket) >=
                 STALLED_SHARE;
    return works;
}

static bool is_stalled(const struct jg_digest *digest)
{
    const struct jg_track *cpu_time = jg_digest_track(digest, JG_CPU_TIME, JG_TREE);
    double idle_seconds = 0;
    for (int bucket = JG_TRACK_BUCKETS - 1; bucket >= 0 && !is_working(digest, bucket); bucket--)
        idle_seconds += jg_larger(jg_track_seconds(cpu_time, bucket), 0);
    return idle_seconds >= STALLED_SECONDS;
}

struct jg_need jg_need_find(const struct jg_digest *digest, const struct jg_outcome *outcome,
                            struct jg_held_back held_back)
{
    bool is_throttled = held_back.by_quota || jg_digest_has_alert(digest, "cpu-throttled");
    struct jg_need need = {
        .met_memory_limit = outcome->kind == JG_OUTCOME_OOM_KILL || held_back.by_memory ||
                            jg_digest_has_alert(digest, "thrashing"),
        .cores = cores_wanted(digest),
        .quota_cores = is_throttled && has_filled_quota(digest)
                           ? jg_real(digest->allocation.centicores) / 100
                           : NAN,
        .is_lower_bound = outcome->kind != JG_OUTCOME_SUCCESS || outcome->filled_shm ||
                          strcmp(digest->start.mode, "attach") == 0,
        .is_elsewhere = jg_digest_is_of_client(digest),
        .is_partly_recorded = jg_digest_has_note(digest, JG_TOPIC_PARTLY_RECORDED),
        .is_stalled = outcome->kind == JG_OUTCOME_RUNNING && is_stalled(digest),
    };
    JG_EACH_ITEM (alert, &digest->alerts, const struct jg_alert)
        need.is_lower_bound |= jg_known(alert->signal);
    find_memory(&need, digest);
    if (jg_known(digest->end.exec_errno))
        need.bytes = need.cores = NAN;
    return need;
}
