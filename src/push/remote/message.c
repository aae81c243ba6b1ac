#include "push/remote/message.h"

#include <dlfcn.h>
#include <endian.h>

/* A field's number times 8, plus its wire type. */
enum {
    REQUEST_SERIES = 1 << 3 | 2,
    SERIES_LABEL = 1 << 3 | 2,
    SERIES_SAMPLE = 2 << 3 | 2,
    LABEL_NAME = 1 << 3 | 2,
    LABEL_VALUE = 2 << 3 | 2,
    SAMPLE_VALUE = 1 << 3 | 1,
    SAMPLE_TIME = 2 << 3 | 0,
};

static size_t width_of(uint64_t number)
{
    size_t width = 1;
    while (number >>= 7)
        width++;
    return width;
}

static size_t field_size(size_t content)
{
    return 1 + width_of(content) + content;
}

static void put_label(struct jg_buffer *out, const char *name, const char *value)
{
    jg_buffer_add_byte(out, SERIES_LABEL);
    jg_put_unsigned(out, field_size(strlen(name)) + field_size(strlen(value)));
    jg_buffer_add_byte(out, LABEL_NAME);
    jg_put_text(out, name);
    jg_buffer_add_byte(out, LABEL_VALUE);
    jg_put_text(out, value);
}

void jg_remote_put_labels(struct jg_buffer *out, const struct jg_point *point)
{
    put_label(out, "__name__", jg_family(point->family)->name);
    for (int i = 0; i < JG_TAG_COUNT; i++) {
        if (point->tags[i])
            put_label(out, jg_tag_names[i], point->tags[i]);
    }
}

void jg_remote_put_sample(struct jg_buffer *out, struct jg_cursor labels, int64_t value_bits,
                          int64_t time_ms)
{
    uint64_t value = htole64((uint64_t)value_bits);
    size_t labels_size = (size_t)(labels.end - labels.at);
    size_t sample_size = 1 + sizeof value + 1 + width_of((uint64_t)time_ms);
    jg_buffer_add_byte(out, REQUEST_SERIES);
    jg_put_unsigned(out, labels_size + field_size(sample_size));
    jg_buffer_add(out, labels.at, labels_size);
    jg_buffer_add_byte(out, SERIES_SAMPLE);
    jg_put_unsigned(out, sample_size);
    jg_buffer_add_byte(out, SAMPLE_VALUE);
    jg_buffer_add(out, &value, sizeof value);
    jg_buffer_add_byte(out, SAMPLE_TIME);
    jg_put_unsigned(out, (uint64_t)time_ms);
}

/* Not linked, since it brings the C++ library, which every job's pusher would then load. */
static size_t (*most_compressed)(size_t size);
static int (*compress)(const char *plain, size_t size, char *compressed, size_t *compressed_size);

int jg_remote_prepare(struct jg_error *error)
{
    void *library = dlopen("libsnappy.so.1", RTLD_NOW);
    if (library && (most_compressed = dlsym(library, "snappy_max_compressed_length")) &&
        (compress = dlsym(library, "snappy_compress")))
        return 0;
    return jg_refuse(error,
                     "--remote-write needs snappy: install libsnappy1v5 (snappy with dnf or "
                     "conda): %.300s",
                     dlerror());
}

bool jg_remote_compress(struct jg_buffer *body, const char *message, size_t size)
{
    size_t room = most_compressed(size);
    jg_buffer_clear(body);
    if (!jg_buffer_reserve(body, room) || compress(message, size, body->data, &room) != 0)
        return false;
    body->size = room;
    return true;
}
