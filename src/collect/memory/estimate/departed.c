#include "collect/memory/estimate/departed.h"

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
                        int64_t count)
{
    if (others + together > departed->others + departed->together) {
        departed->others = others;
        departed->together = together;
        departed->count = count;
    }
    return total_of(departed, others, together, count);
}

int64_t jg_departed_total(const struct jg_departed *departed)
{
    return total_of(departed, departed->others, departed->together, departed->count);
}

const struct jg_suspect *jg_departed_take_largest(struct jg_departed *departed, int64_t resident,
                                                  int64_t *taken)
{
    int64_t known = departed->largest_resident;
    departed->largest_resident = jg_max(known, resident);
    /* The kernel keeps this size less exactly than the ones that we read. */
    if (resident <= known + jg_min(known / 100, JG_KIB))
        return NULL;
    const struct jg_suspect *suspect = departed->likeliest.reach >= resident - resident / 4
                                           ? &departed->likeliest
                                           : &departed->widest;
    int64_t rise = resident - jg_resident_kib(&suspect->last);
    *taken = jg_anonymous_part(rise, suspect->small_kib, suspect->uses_huge_pages);
    /* The size of one that was never read may include its parent's pages. */
    if (suspect->last.id == 0)
        *taken = jg_min(*taken, jg_max(suspect->reach, resident - suspect->level));
    return suspect;
}
