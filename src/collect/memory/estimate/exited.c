#include "collect/memory/estimate/exited.h"

/* The kernel keeps ru_maxrss less exactly than the sizes that we read: allow 1%, and in a small
 * process a batch of its counters. */
static int64_t maxrss_error_kib(int64_t kib)
{
    return jg_clamp(kib / 100, jg_min(kib / 16, JG_KIB / 2), JG_KIB);
}

void jg_exited_consider(struct jg_exited_candidate *kept,
                        const struct jg_exited_candidate *candidate)
{
    if (candidate->reach > kept->reach)
        *kept = *candidate;
}

static int64_t total_of(const struct jg_exited *exited, int64_t others, int64_t together,
                        int64_t count)
{
    return others + jg_min(together, count * exited->largest_resident);
}

int64_t jg_exited_add(struct jg_exited *exited, int64_t others, int64_t together, int64_t count,
                      struct jg_parts parts)
{
    if (others + together > exited->others + exited->together) {
        exited->others = others;
        exited->together = together;
        exited->count = count;
        exited->parts = parts;
    }
    return total_of(exited, others, together, count);
}

int64_t jg_exited_total(const struct jg_exited *exited)
{
    return total_of(exited, exited->others, exited->together, exited->count);
}

int64_t jg_exited_bound(struct jg_exited *exited, struct jg_cut_bound latest)
{
    struct jg_cut_bound *cut = &exited->cut;
    if (latest.oversize > 0 && latest.kib + latest.oversize > cut->kib + cut->oversize)
        *cut = latest;
    return cut->kib +
           jg_min(cut->oversize, cut->count * (exited->largest_resident - cut->largest_resident));
}

bool jg_exited_take_largest(struct jg_exited *exited, int64_t resident,
                            struct jg_exited_candidate *largest)
{
    int64_t known = exited->largest_resident;
    exited->largest_resident = jg_max(known, resident);
    if (resident <= known + maxrss_error_kib(known))
        return false;
    *largest =
        jg_is_most_of(exited->likeliest.reach, resident) ? exited->likeliest : exited->widest;
    const struct jg_process_reading *last = &largest->last;
    int64_t taken =
        jg_anonymous_part(resident - jg_resident_kib(last), largest->small_kib, &largest->climb);
    /* More than its faults allow for is another's size, or in a fork its parent's pages. But that
     * process was part of the job too. */
    taken = jg_min(taken, jg_max(largest->reach - jg_resident_kib(last),
                                 resident - last->files - largest->level));
    /* Or it may have mapped shared memory that was there already. */
    int64_t unmapped = jg_max(largest->parts.shared + largest->parts.tmpfs - last->shared, 0);
    largest->taken = jg_max(taken - unmapped, 0);
    return true;
}
