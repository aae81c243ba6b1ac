/* Proves that the job reads mapped files more than once: its page faults fetch more than those
 * files hold. The kernel's count of refaults is missing from older cgroups, and also counts pages
 * that an earlier job lost. */
#pragma once

#include "base/budget.h"
#include "collect/tree/members.h"

/* Zeroed, it is ready. Sizes are KiB. */
struct jg_rereads {
    int64_t proven_kib;
    int64_t fetched_kib;    /* while the job mapped no new file */
    int64_t size_kib;       /* of the files */
    struct jg_buffer files; /* that were seen mapped, in the order of their identity */
    struct jg_usage used;   /* at `from_us` */
    int64_t from_us;
    struct jg_budget budget;
    bool was_faulting;
};

/* Lists mappings only while the job keeps taking major faults. */
void jg_rereads_update(struct jg_rereads *rereads, const struct jg_members *members,
                       const struct jg_usage *used, int64_t now_us);
