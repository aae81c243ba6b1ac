#include "collect/memory/estimate/departed.h"

/* The kernel keeps ru_maxrss less exactly than the sizes that we read: allow 1%. */
#define MAXRSS_ERROR_PARTS 100

void jg_departed_consider(struct jg_suspect *kept, const struct jg_suspect *suspect)
{
    if (suspect->reach > kept->reach)
        *kept = *suspect;
}

static int64_t total_of(const struct jg_departed *departed, int64_t others, int64_t together,
                        int64_t count)
{
    return others + jg_min(together, count * departed->largest_resident);
}

int64_t jg_departed_add(struct jg_departed *departed, int64_t others, int64_t together,
                        int64_t count, struct jg_parts parts)
{
    if (others + together > departed->others + departed->together) {
        departed->others = others;
        departed->together = together;
        departed->count = count;
        departed->parts = parts;
    }
    return total_of(departed, others, together, count);
}

int64_t jg_departed_total(const struct jg_departed *departed)
{
    return total_of(departed, departed->others, departed->together, departed->count);
}

int64_t jg_departed_bound(struct jg_departed *departed, struct jg_cut_bound latest)
{
    struct jg_cut_bound *cut = &departed->cut;
    if (latest.oversize > 0 && latest.kib + latest.oversize > cut->kib + cut->oversize)
        *cut = latest;
    return cut->kib +
           jg_min(cut->oversize, cut->count * (departed->largest_resident - cut->largest_resident));
}

bool jg_departed_take_largest(struct jg_departed *departed, int64_t resident,
                              struct jg_suspect *largest)
{
    int64_t known = departed->largest_resident;
    departed->largest_resident = jg_max(known, resident);
    if (resident <= known + jg_min(known / MAXRSS_ERROR_PARTS, JG_KIB))
        return false;
    *largest =
        jg_is_most_of(departed->likeliest.reach, resident) ? departed->likeliest : departed->widest;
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
