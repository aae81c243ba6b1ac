#include "base/buffer.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool jg_buffer_reserve(struct jg_buffer *buffer, size_t more)
{
    if (buffer->failed)
        return false;
    if (buffer->data && more < buffer->capacity - buffer->size)
        return true;
    size_t capacity = buffer->capacity * 2 + 128;
    if (capacity <= buffer->size + more)
        capacity = buffer->size + more + 1;
    char *data = more < SIZE_MAX / 4 ? realloc(buffer->data, capacity) : NULL;
    if (!data) {
        buffer->failed = true;
        return false;
    }
    data[buffer->size] = '\0';
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void jg_buffer_add(struct jg_buffer *buffer, const void *bytes, size_t size)
{
    if (size == 0 || !jg_buffer_reserve(buffer, size))
        return;
    memcpy(buffer->data + buffer->size, bytes, size);
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

void jg_buffer_add_byte(struct jg_buffer *buffer, int byte)
{
    if (!jg_buffer_reserve(buffer, 1))
        return;
    buffer->data[buffer->size++] = (char)byte;
    buffer->data[buffer->size] = '\0';
}

void jg_buffer_add_text(struct jg_buffer *buffer, const char *text)
{
    jg_buffer_add(buffer, text, strlen(text));
}

__attribute__((format(printf, 2, 0))) static void
add_formatted(struct jg_buffer *buffer, const char *format, va_list arguments)
{
    size_t needed = 64;
    while (jg_buffer_reserve(buffer, needed)) {
        size_t room = buffer->capacity - buffer->size;
        va_list copy;
        va_copy(copy, arguments);
        int length = vsnprintf(buffer->data + buffer->size, room, format, copy);
        va_end(copy);
        needed = length < 0 ? 0 : (size_t)length;
        if (needed < room)
            buffer->size += needed;
        buffer->data[buffer->size] = '\0';
        if (needed < room)
            return;
    }
}

void jg_buffer_printf(struct jg_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(buffer, format, arguments);
    va_end(arguments);
}

void jg_buffer_add_string(struct jg_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(buffer, format, arguments);
    va_end(arguments);
    jg_buffer_add_byte(buffer, '\0');
}

const char *jg_buffer_text(const struct jg_buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void jg_buffer_drop_front(struct jg_buffer *buffer, size_t size)
{
    if (size == 0)
        return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size + 1);
}

void jg_buffer_clear(struct jg_buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
    if (buffer->data)
        buffer->data[0] = '\0';
}

void jg_buffer_free(struct jg_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct jg_buffer){0};
}

void jg_buffer_sort(struct jg_buffer *buffer, size_t item_size,
                    int (*order)(const void *, const void *))
{
    if (buffer->size > 0)
        qsort(buffer->data, buffer->size / item_size, item_size, order);
}

void jg_buffer_remove(struct jg_buffer *buffer, void *item, size_t item_size)
{
    buffer->size -= item_size;
    memmove(item, (char *)item + item_size, buffer->size - (size_t)((char *)item - buffer->data));
}

void *jg_buffer_push(struct jg_buffer *buffer, const void *item, size_t item_size)
{
    jg_buffer_add(buffer, item, item_size);
    return buffer->failed ? NULL : buffer->data + buffer->size - item_size;
}
