#include "collect/stacks/call_sites.h"

#include "base/map.h"

/* Fewer than the readings that one stack may take of its innermost frame. */
enum {
    MOST_COUNTED = 24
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
    site->count += site->count < MOST_COUNTED;
}

bool jg_call_sites_pass_over(struct jg_call_sites *sites, const struct jg_python_frame *frame)
{
    uint32_t hash = hash_of(frame);
    struct jg_call_site *site = &sites->sites[hash % JG_CALL_SITES];
    bool is_counted = site->hash == hash && site->count > 0;
    site->count -= is_counted;
    return is_counted;
}
