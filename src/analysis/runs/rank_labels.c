#include "analysis/runs/rank_labels.h"

#include "base/text.h"
#include "recording/ends.h"

static bool has_value(const char *joined, const char *value)
{
    size_t size = strlen(value);
    for (const char *at = joined; (at = strstr(at, value)); at++) {
        if ((at == joined || at[-1] == *JG_ALTERNATIVE) &&
            (!at[size] || at[size] == *JG_ALTERNATIVE))
            return true;
    }
    return false;
}

static void join(char *joined, size_t capacity, const char *value)
{
    size_t used = strlen(joined);
    if (*value && !has_value(joined, value))
        snprintf(joined + used, capacity - used, "%s%s", used ? JG_ALTERNATIVE : "", value);
}

static void join_pair(struct jg_labels *all, const char *pair)
{
    char joined[JG_LONGEST_LABEL_KEY + JG_LONGEST_LABEL_VALUE + 2];
    size_t key_size = strcspn(pair, "=") + 1;
    jg_text_copy(joined, key_size + 1, pair);
    JG_EACH_STRING (other, &all->pairs) {
        if (strncmp(other, pair, key_size) == 0)
            jg_text_copy(joined, sizeof joined, other);
    }
    join(joined + key_size, JG_LONGEST_LABEL_VALUE + 1, pair + key_size);
    struct jg_error too_many;
    jg_labels_add(all, joined, &too_many);
}

void jg_join_rank_labels(struct jg_labels *all, const struct jg_catalog_entry *entries,
                         size_t count)
{
    JG_AUTO_ENDS ends = {0};
    for (const struct jg_catalog_entry *entry = entries; entry < entries + count; entry++) {
        if (entry->is_copy || entry->is_nested || !jg_ends_read(&ends, entry->path))
            continue;
        join(all->name, sizeof all->name, ends.labels.name);
        JG_EACH_STRING (pair, &ends.labels.pairs)
            join_pair(all, pair);
    }
}
