#include "collect/stacks/call_sites.h"

#include "base/map.h"

enum {
    /* Readings in a row are not independent, and so need half as many again. */
    ADDED = 3,
    TAKEN = 2,
    /* Fewer than the readings that one stack may take of its innermost frame. */
    MOST_COUNTED = 24 * TAKEN,
};

static uint32_t hash_of(const struct jg_python_frame *frame)
{
    uint64_t site[] = {frame->code, frame->position};
    return (uint32_t)jg_hash(site, sizeof site);
}

void jg_call_sites_count(struct jg_call_sites *sites, const struct jg_python_frame *caller)
{
    uint32_t hash = hash_of(caller);
    struct jg_call_site *site = &sites->sites[hash % JG_CALL_SITES];
    if (site->hash != hash)
        *site = (struct jg_call_site){hash, 0};
    site->count += site->count < MOST_COUNTED ? ADDED : 0;
}

bool jg_call_sites_pass_over(struct jg_call_sites *sites, const struct jg_python_frame *frame)
{
    uint32_t hash = hash_of(frame);
    struct jg_call_site *site = &sites->sites[hash % JG_CALL_SITES];
    bool is_counted = site->hash == hash && site->count >= TAKEN;
    site->count -= is_counted ? TAKEN : 0;
    return is_counted;
}
