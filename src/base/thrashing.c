#include "base/thrashing.h"

#include "base/number.h"

#define PAGE_BYTES 4096.0
/* Of the limit. Below the first, in memory and cache together, the kernel need not evict pages.
 * From the second, in memory alone, it has next to none to evict. */
#define FULL_SHARE 0.75
#define SQUEEZED_SHARE 0.9
/* Of one thread's time, in the kernel or waiting. More memory would gain the job no more. */
#define LEAST_LOST_TIME 0.1
/* Of the time. Merely evicting, as in a single pass over a file, took up to 0.3. */
#define HIGH_PRESSURE 0.5
#define WAITING_SHARE 0.4
/* Of what is fetched. In a single pass under 4% refault: pages read ahead and dropped too soon. */
#define REFAULT_SHARE 0.25
/* Of the refaults. Random reads had 5% to 30%, and passes in order under 0.1%. */
#define RECENT_SHARE 0.02
/* A job has evicted pages itself only if it brought in about as many new ones as the cache holds.
 */
#define NEW_OF_CACHE 0.75
/* Passes in order gain nothing from more memory until all the data fits. This is the advice's
 * step above a limit that was hit. */
#define REACHABLE_LIMITS 1.5
/* Read calls that take this many times what is fetched find some of it cached. Passes in order
 * had 1.0, and random reads of three times the cache 1.2 to 1.3. */
#define CACHE_HITS_RATIO 1.12
/* The cgroup and the processes are read at different moments, and may differ this far. */
#define ALONE_RATIO 1.25
/* Output is finished if it is written at less than this share of the refaults. */
#define FINISHED_SHARE 0.1
#define LEAST_READINGS 2

static double known(double value)
{
    return jg_larger(value, 0);
}

/* Other ranks read too only if the cgroup has more refaults than this one can explain. */
static double ranks_of(const struct jg_paging *paging)
{
    bool is_alone = paging->all_refaults <= ALONE_RATIO * paging->all_read;
    return is_alone ? 1 : jg_larger(paging->ranks, 1);
}

/* What the job brought into the cache for the first time. Its output counts only once that is
 * finished, and could have been read back several times. */
static double new_bytes(const struct jg_paging *paging)
{
    double written = known(paging->all_written) * ranks_of(paging);
    bool rereads_output = known(paging->disk_written) < FINISHED_SHARE * paging->refaults &&
                          paging->all_refaults >= LEAST_READINGS * written;
    return paging->all_read * ranks_of(paging) + (rereads_output ? written : 0) -
           paging->all_refaults;
}

static bool is_refaulting(const struct jg_paging *paging, double least_rate)
{
    double fetched = paging->disk_read > 0 ? paging->disk_read : paging->major_faults * PAGE_BYTES;
    return paging->refaults >= jg_larger(least_rate * PAGE_BYTES, REFAULT_SHARE * fetched);
}

static bool has_recent_refaults(const struct jg_paging *paging)
{
    return paging->recent_refaults >= RECENT_SHARE * paging->refaults;
}

/* The kernel also counts a refault for a page that an earlier job lost, however long ago, and even
 * takes as many for recent as that job kept in use. */
static bool has_own_refaults(const struct jg_paging *paging)
{
    return new_bytes(paging) >= NEW_OF_CACHE * paging->cache || paging->all_mapped_reread > 0 ||
           (has_recent_refaults(paging) && paging->all_recent_refaults >= paging->limit);
}

static bool is_slowed_by_rereads(const struct jg_paging *paging)
{
    bool is_within_reach = has_recent_refaults(paging) || paging->all_mapped_reread > 0 ||
                           paging->io_read >= CACHE_HITS_RATIO * paging->disk_read ||
                           new_bytes(paging) + paging->used <= REACHABLE_LIMITS * paging->limit;
    /* Reads that hit the cache take time in the kernel too. */
    double missed = jg_smaller(paging->refaults / ranks_of(paging) / paging->io_read, 1);
    double lost = known(paging->blocked) + missed * known(paging->system_time);
    return paging->is_enforced && is_within_reach && paging->disk_read > 0 &&
           lost >= WAITING_SHARE * (known(paging->blocked) + paging->cpu_time);
}

enum jg_thrashing jg_thrashing_of(const struct jg_paging *paging, double least_rate)
{
    /* The cgroup's figures may be a neighbour's, so the job itself must be losing time. */
    if (!(paging->used + known(paging->cache) >= FULL_SHARE * paging->limit) ||
        known(paging->blocked) + known(paging->system_time) < LEAST_LOST_TIME)
        return JG_NOT_THRASHING;
    bool is_squeezed = paging->used >= SQUEEZED_SHARE * paging->limit;
    bool is_pressed = paging->pressure >= HIGH_PRESSURE;
    bool refaults = is_refaulting(paging, least_rate);
    /* A squeezed job brings in nothing new: it swaps, or has no room for its code. */
    bool refaults_own =
        refaults && (has_own_refaults(paging) ||
                     (is_squeezed && (is_pressed || paging->major_faults >= least_rate)));
    bool rereads_mapped = paging->all_mapped_reread > 0 && isnan(paging->refaults);
    if (paging->major_faults >= least_rate && (refaults_own || rereads_mapped))
        return JG_THRASHING_BY_FAULTS;
    if (refaults_own && (is_pressed || is_slowed_by_rereads(paging)))
        return JG_THRASHING_BY_READS;
    return is_pressed && is_squeezed ? JG_THRASHING_BY_THROTTLE : JG_NOT_THRASHING;
}
