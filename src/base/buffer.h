/* A growable byte array, string or list. Zeroed, it is empty and ready. Not thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "base/error.h"

struct jg_buffer {
    char *data; /* owned; a NUL follows the last byte */
    size_t size;
    size_t capacity;
    bool failed; /* memory ran out: additions are ignored, so callers check once, at the end */
};

#define JG_AUTO_BUFFER __attribute__((cleanup(jg_buffer_free))) struct jg_buffer

/* Makes room for `more` bytes after the last one, without changing the size. */
bool jg_buffer_reserve(struct jg_buffer *buffer, size_t more);
void jg_buffer_add(struct jg_buffer *buffer, const void *bytes, size_t size);
void jg_buffer_add_byte(struct jg_buffer *buffer, int byte);
void jg_buffer_add_text(struct jg_buffer *buffer, const char *text);
void jg_buffer_printf(struct jg_buffer *buffer, const char *format, ...) JG_PRINTF(2);
/* The contents as a string, never NULL. Valid until the buffer changes. */
const char *jg_buffer_text(const struct jg_buffer *buffer);
void jg_buffer_drop_front(struct jg_buffer *buffer, size_t size);
/* Empties the buffer and keeps its memory. */
void jg_buffer_clear(struct jg_buffer *buffer);
void jg_buffer_free(struct jg_buffer *buffer);

/* A buffer also serves as an array of one type. */
#define JG_ITEMS(buffer, type) ((type *)(void *)(buffer)->data)
#define JG_ITEM_COUNT(buffer, type) ((buffer)->size / sizeof(type))

#define JG_EACH_ITEM(item, buffer, type)      \
    for (type *item = JG_ITEMS(buffer, type); \
         item && item < JG_ITEMS(buffer, type) + JG_ITEM_COUNT(buffer, type); item++)

/* Appends a copy of an item and returns it, or NULL if memory has run out. */
void *jg_buffer_push(struct jg_buffer *buffer, const void *item, size_t item_size);
void jg_buffer_sort(struct jg_buffer *buffer, size_t item_size,
                    int (*order)(const void *, const void *));
/* The later items move up. */
void jg_buffer_remove(struct jg_buffer *buffer, void *item, size_t item_size);

/* Or as a list of strings, each followed by a NUL. */
void jg_buffer_add_string(struct jg_buffer *buffer, const char *format, ...) JG_PRINTF(2);
#define JG_EACH_STRING(string, buffer)                                                            \
    for (const char *string = (buffer)->data; string && string < (buffer)->data + (buffer)->size; \
         string += strlen(string) + 1)
