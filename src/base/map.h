/* A hash table whose items begin with their keys, and lie in an array in the order in which they
 * were added. Keys are compared as bytes, so they must have no padding. Zeroed, it is empty. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

struct jg_map {
    struct jg_buffer items;
    uint32_t *slots; /* one more than an item's index, or 0 */
    size_t slot_count;
};

/* NULL if there is none. */
void *jg_map_find(const struct jg_map *map, const void *key, size_t key_size, size_t item_size);
/* Adds the item if there is none, zeroed after its key; NULL without memory. Items may move. */
void *jg_map_get(struct jg_map *map, const void *key, size_t key_size, size_t item_size);
#define JG_MAP_FIND(map, type, key) ((type *)jg_map_find(map, key, sizeof *(key), sizeof(type)))
#define JG_MAP_GET(map, type, key) ((type *)jg_map_get(map, key, sizeof *(key), sizeof(type)))

void jg_map_clear(struct jg_map *map);
void jg_map_free(struct jg_map *map);
#define JG_AUTO_MAP __attribute__((cleanup(jg_map_free))) struct jg_map

uint64_t jg_hash(const void *bytes, size_t size);
