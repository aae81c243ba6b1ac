#include "base/thrashing.h"

#include "base/number.h"

#define PAGE_BYTES 4096.0
/* Of the limit. Below the first, in memory and cache together, the kernel need not evict pages.
 * From the second, in memory alone, it has next to none to evict. */
#define FULL_SHARE 0.75
#define SQUEEZED_SHARE 0.9
/* Of one thread's time, in the kernel or waiting. More memory would gain the job no more. */
#define LEAST_LOST_TIME 0.1
/* Reading a file once made up to 0.25 s of pressure a second, all of it for evicting. */
#define HIGH_PRESSURE 0.4
#define WAITING_SHARE 0.4
/* Of what is fetched. In a single pass under 2% refault: pages read ahead and dropped too soon. */
#define REFAULT_SHARE 0.25
/* Of the refaults. Random reads had 30%; a pass over a file that another job had lost, 0.1%. */
#define RECENT_SHARE 0.1
/* A job has evicted pages itself only if it brought in about as many new ones as the cache holds.
 */
#define NEW_OF_CACHE 0.75
/* Passes in order gain nothing from more memory until all the data fits. This is the advice's
 * step above a limit that was hit. */
#define REACHABLE_LIMITS 1.5
/* Read calls that take this many times what is fetched find some of it cached. */
#define CACHE_HITS_RATIO 1.25

static double known(double value)
{
    return jg_larger(value, 0);
}

static double ranks_of(const struct jg_paging *paging)
{
    return jg_larger(paging->ranks, 1);
}

static double new_bytes(const struct jg_paging *paging)
{
    return paging->all_fetched * ranks_of(paging) - paging->all_refaults;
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

/* The kernel also counts a refault for a page that an earlier job lost, however long ago. */
static bool has_own_refaults(const struct jg_paging *paging)
{
    return new_bytes(paging) >= NEW_OF_CACHE * paging->cache || has_recent_refaults(paging);
}

static bool waits_for_rereads(const struct jg_paging *paging)
{
    bool is_within_reach = has_recent_refaults(paging) ||
                           paging->io_read >= CACHE_HITS_RATIO * paging->disk_read ||
                           new_bytes(paging) + paging->used <= REACHABLE_LIMITS * paging->limit;
    return paging->is_enforced && is_within_reach && has_own_refaults(paging) &&
           paging->blocked >= WAITING_SHARE * (paging->blocked + paging->cpu_time);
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
    bool had_pages_before =
        paging->all_mapped_reread > 0
            ? refaults || isnan(paging->refaults)
            : refaults && (is_pressed || is_squeezed || has_own_refaults(paging));
    if (paging->major_faults >= least_rate && had_pages_before)
        return JG_THRASHING_BY_FAULTS;
    if (refaults && (is_pressed || waits_for_rereads(paging)))
        return JG_THRASHING_BY_READS;
    return is_pressed && is_squeezed ? JG_THRASHING_BY_THROTTLE : JG_NOT_THRASHING;
}
