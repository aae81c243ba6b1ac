#include "collect/stacks/objects.h"

#include "recording/stack_table.h"

enum {
    LONGEST_OBJECT = 1 << 28,
    /* Python holds a byte of a path that is not UTF-8 as this plus the byte. */
    ESCAPED_BYTES = 0xdc00,
};

/* By the type's name, since a stripped build has no symbol for it. */
static bool has_type(const struct jg_python_layout *layout, struct jg_remote *remote,
                     uint64_t object, const char *name, uint64_t *known_type)
{
    uint64_t type = jg_remote_u64(remote, object + layout->object_type);
    if (*known_type || !type)
        return type == *known_type && type;
    char found[8];
    jg_remote_read(remote, jg_remote_u64(remote, type + layout->type_name), found, sizeof found);
    if (strncmp(found, name, sizeof found) != 0)
        return false;
    *known_type = type;
    return true;
}

/* The allocator puts NULL or a pointer where the count of references was. Bits 32 to 47 are set in
 * nearly all pointers, and in no count. */
static bool is_freed(const struct jg_python_layout *layout, struct jg_remote *remote,
                     uint64_t object)
{
    uint64_t references = jg_remote_u64(remote, object);
    return !layout->is_free_threaded && (references == 0 || (references >> 32 & 0xffff) != 0);
}

bool jg_python_read_code(struct jg_interpreter *interpreter, struct jg_remote *remote,
                         uint64_t address, struct jg_python_code *code)
{
    const struct jg_python_layout *layout = &interpreter->layout;
    if (!has_type(layout, remote, address, "code", &interpreter->code_type) ||
        is_freed(layout, remote, address))
        return false;
    uint64_t units = layout->minor >= 11 ? jg_remote_u64(remote, address + layout->object_size) : 0;
    *code = (struct jg_python_code){address,
                                    jg_remote_u64(remote, address + layout->code_file),
                                    jg_remote_u64(remote, address + layout->code_name),
                                    jg_remote_u64(remote, address + layout->code_line_table),
                                    jg_remote_i32(remote, address + layout->code_first_line),
                                    2 * (int64_t)(units % LONGEST_OBJECT)};
    return !remote->failed && units < LONGEST_OBJECT;
}

static void add_character(struct jg_buffer *out, uint32_t point)
{
    if (point >= ESCAPED_BYTES + 0x80 && point <= ESCAPED_BYTES + 0xff) {
        jg_buffer_add_byte(out, (int)(point - ESCAPED_BYTES));
        return;
    }
    point = point == 0 || point > 0x10ffff ? '?' : point;
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    jg_buffer_add_byte(out, (int)((more ? 0xff80U >> more & 0xff : 0) | point >> 6 * more));
    while (more-- > 0)
        jg_buffer_add_byte(out, (int)(0x80 | (point >> 6 * more & 0x3f)));
}

/* Cuts the front off the text from `start` on, between two characters. */
static void keep_end(struct jg_buffer *out, size_t start, size_t most)
{
    if (out->size - start <= most)
        return;
    size_t from = out->size - most;
    for (int i = 0; i < 3 && from < out->size && (out->data[from] & 0xc0) == 0x80; i++)
        from++;
    memmove(out->data + start, out->data + from, out->size - from);
    out->size -= from - start;
}

bool jg_python_read_name(struct jg_interpreter *interpreter, struct jg_remote *remote,
                         uint64_t address, size_t capacity, struct jg_buffer *out)
{
    const struct jg_python_layout *layout = &interpreter->layout;
    if (!has_type(layout, remote, address, "str", &interpreter->text_type)) {
        /* A subclass of str may name a file, and keeps its characters elsewhere. */
        jg_buffer_add(out, "?", sizeof "?");
        return !remote->failed && !is_freed(layout, remote, address);
    }
    uint32_t state =
        (uint32_t)jg_remote_i32(remote, address + layout->text_state) >> layout->text_kind_bit;
    size_t width = state & 7;
    bool is_compact = state & 8, is_ascii = state & 16;
    uint64_t length = jg_remote_u64(remote, address + layout->object_size);
    if (!is_compact || (width != 1 && (is_ascii || (width != 2 && width != 4))) ||
        length > LONGEST_OBJECT || is_freed(layout, remote, address))
        return false;
    unsigned char bytes[JG_FILE_NAME_BYTES * sizeof(uint32_t)];
    size_t most = (capacity < JG_FILE_NAME_BYTES ? capacity : JG_FILE_NAME_BYTES) - 1;
    size_t start = out->size;
    size_t count = length < most ? length : most;
    uint64_t data = address + (is_ascii ? layout->text_ascii_data : layout->text_other_data);
    jg_remote_read(remote, data + (length - count) * width, bytes, count * width);
    if (is_ascii && !memchr(bytes, 0, count)) {
        jg_buffer_add(out, bytes, count);
    } else {
        for (size_t i = 0; i < count; i++) {
            uint32_t point = 0;
            memcpy(&point, bytes + i * width, width);
            add_character(out, point);
        }
    }
    keep_end(out, start, most);
    jg_buffer_add_byte(out, '\0');
    return !remote->failed;
}

bool jg_python_read_line_table(struct jg_interpreter *interpreter, struct jg_remote *remote,
                               const struct jg_python_code *code, struct jg_buffer *table)
{
    const struct jg_python_layout *layout = &interpreter->layout;
    uint64_t size = jg_remote_u64(remote, code->line_table + layout->object_size);
    jg_buffer_clear(table);
    if (!has_type(layout, remote, code->line_table, "bytes", &interpreter->bytes_type) ||
        size > LONGEST_OBJECT || is_freed(layout, remote, code->line_table))
        return false;
    size = size < JG_LONGEST_LINE_TABLE ? size : JG_LONGEST_LINE_TABLE;
    if (!jg_buffer_reserve(table, size))
        return false;
    jg_remote_read(remote, code->line_table + layout->bytes_data, table->data, size);
    table->size = size;
    return !remote->failed;
}
