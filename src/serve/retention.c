/* Only what was pushed is ever deleted: any other file may be someone's only copy. */
#include <errno.h>
#include <unistd.h>

#include "serve/store.h"

static bool delete_file(struct jg_store *store, struct jg_stored *stored)
{
    if (unlink(stored->path) < 0 && errno != ENOENT)
        return false;
    jg_store_forget(store, stored);
    return true;
}

static bool may_go(const struct jg_stored *stored)
{
    return stored->is_pushed && !stored->is_syncing && !jg_stored_is_live(stored);
}

void jg_store_expire(struct jg_store *store)
{
    int64_t now_us = jg_clock_us(CLOCK_REALTIME);
    store->ended_readers = 0;
    for (size_t i = JG_ITEM_COUNT(&store->files, struct jg_stored *); i-- > 0;) {
        struct jg_stored *stored = JG_ITEMS(&store->files, struct jg_stored *)[i];
        jg_stored_release_reader(stored, false);
        store->ended_readers += stored->has_end && stored->reader;
        if (jg_known(store->max_age_us) && may_go(stored) &&
            now_us - stored->modified_us > store->max_age_us)
            delete_file(store, stored);
    }
}

static int by_age(const void *a, const void *b)
{
    return JG_COMPARE((*(struct jg_stored *const *)a)->modified_us,
                      (*(struct jg_stored *const *)b)->modified_us);
}

static bool has_room(const struct jg_store *store, int64_t bytes, size_t files)
{
    return bytes <= store->max_bytes - store->pushed_bytes &&
           JG_ITEM_COUNT(&store->files, struct jg_stored *) + files <= JG_MOST_STORED;
}

bool jg_store_make_room(struct jg_store *store, int64_t bytes, const struct jg_stored *kept)
{
    size_t files = kept ? 0 : 1;
    if (has_room(store, bytes, files))
        return true;
    if (jg_now_us() < store->full_until_us)
        return false;

    JG_AUTO_BUFFER oldest = {0};
    int64_t spare_bytes = 0;
    JG_EACH_ITEM (at, &store->files, struct jg_stored *) {
        if (*at != kept && may_go(*at)) {
            jg_buffer_add(&oldest, at, sizeof(struct jg_stored *));
            spare_bytes += (*at)->size;
        }
    }
    /* Nothing is deleted in vain. */
    if (oldest.size > 0 && has_room(store, bytes - spare_bytes, 0)) {
        jg_buffer_sort(&oldest, sizeof(struct jg_stored *), by_age);
        JG_EACH_ITEM (at, &oldest, struct jg_stored *) {
            if (delete_file(store, *at) && has_room(store, bytes, files))
                return true;
        }
    }
    if (oldest.size == 0)
        store->full_until_us = jg_now_us() + 100 * JG_MILLISECOND;
    return false;
}
