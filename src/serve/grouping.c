/* Sorts the recordings into jobs as `report` and `list` do. */
#include "analysis/catalog/catalog.h"
#include "base/text.h"
#include "serve/store.h"

static void name_job(const struct jg_store *store, const struct jg_catalog_entry *entries,
                     size_t count)
{
    const struct jg_identity *first = &entries->identity;
    for (size_t i = 1; i < count; i++)
        first = entries[i].identity.started_us < first->started_us ? &entries[i].identity : first;
    for (size_t i = 0; i < count; i++) {
        struct jg_stored *stored = jg_store_find(store, entries[i].identity.id);
        jg_text_copy(stored->job, sizeof stored->job, first->id);
    }
}

void jg_store_group(struct jg_store *store)
{
    int64_t began_us = jg_now_us();
    if (store->is_grouped || jg_budget_left(&store->grouping, began_us) <= 0)
        return;
    struct jg_catalog catalog = {0}; /* with borrowed paths */
    JG_EACH_STORED (stored, store) {
        struct jg_catalog_entry entry = {.path = stored->path};
        jg_identity_find(&entry.identity, &stored->start, &stored->allocation);
        jg_text_copy(entry.identity.id, sizeof entry.identity.id, stored->id);
        jg_buffer_add(&catalog.entries, &entry, sizeof entry);
    }
    jg_catalog_group(&catalog);
    for (size_t first = 0, count; first < jg_catalog_count(&catalog); first += count) {
        const struct jg_catalog_entry *entries = jg_catalog_job(&catalog, first, &count);
        name_job(store, entries, count);
    }
    store->is_grouped = !catalog.entries.failed;
    jg_buffer_free(&catalog.entries);
    store->grouping.spent += jg_now_us() - began_us;
}
