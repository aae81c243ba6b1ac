#include "base/map.h"

#include <stdlib.h>

enum {
    FIRST_SLOTS = 4
};

uint64_t jg_hash(const void *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, (const char *)bytes + at, sizeof word);
        else
            memcpy(&word, (const char *)bytes + at, size - at);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return hash ^ hash >> 32;
}

/* The slot that has the key, or the empty one where it belongs. */
static uint32_t *slot_of(const struct jg_map *map, const void *key, size_t key_size,
                         size_t item_size)
{
    for (size_t at = jg_hash(key, key_size);; at++) {
        uint32_t *slot = &map->slots[at & (map->slot_count - 1)];
        if (*slot == 0 || memcmp(map->items.data + (*slot - 1) * item_size, key, key_size) == 0)
            return slot;
    }
}

void *jg_map_find(const struct jg_map *map, const void *key, size_t key_size, size_t item_size)
{
    uint32_t number = map->slots ? *slot_of(map, key, key_size, item_size) : 0;
    return number ? map->items.data + (number - 1) * item_size : NULL;
}

static bool grow(struct jg_map *map, size_t key_size, size_t item_size)
{
    size_t count = map->slot_count ? 2 * map->slot_count : FIRST_SLOTS;
    uint32_t *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    free(map->slots);
    map->slots = slots;
    map->slot_count = count;
    for (uint32_t i = 0; i < map->items.size / item_size; i++)
        *slot_of(map, map->items.data + i * item_size, key_size, item_size) = i + 1;
    return true;
}

void *jg_map_get(struct jg_map *map, const void *key, size_t key_size, size_t item_size)
{
    void *item = jg_map_find(map, key, key_size, item_size);
    if (item)
        return item;
    size_t count = map->items.size / item_size;
    if ((2 * count >= map->slot_count && !grow(map, key_size, item_size)) ||
        !jg_buffer_reserve(&map->items, item_size))
        return NULL;
    *slot_of(map, key, key_size, item_size) = (uint32_t)count + 1;
    item = memset(map->items.data + map->items.size, 0, item_size);
    map->items.size += item_size;
    return memcpy(item, key, key_size);
}

void jg_map_clear(struct jg_map *map)
{
    if (map->items.size > 0)
        memset(map->slots, 0, map->slot_count * sizeof *map->slots);
    jg_buffer_clear(&map->items);
}

void jg_map_free(struct jg_map *map)
{
    jg_buffer_free(&map->items);
    free(map->slots);
    *map = (struct jg_map){0};
}
