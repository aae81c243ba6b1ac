#include "serve/bodies.h"

#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "recording/shipping.h"

#define MOST_MEMORY_BYTES (32 * JG_MIB)

enum {
    ALWAYS_IN_MEMORY_BYTES = 4 << 10
};

void jg_body_begin(struct jg_bodies *bodies, struct jg_body *body, const struct jg_store *store,
                   int slot, int64_t size)
{
    if (size <= ALWAYS_IN_MEMORY_BYTES || bodies->memory_bytes + size <= MOST_MEMORY_BYTES) {
        bodies->memory_bytes += body->reserved_bytes = size;
        jg_buffer_reserve(&body->bytes, (size_t)size);
    } else if (bodies->spooled == 0 && (bodies->spool = jg_store_open_scratch(store)) < 0) {
        body->code = -bodies->spool;
    } else {
        bodies->spooled++;
        body->is_spooled = true;
        body->spool_offset = (int64_t)slot * JG_LARGEST_UPLOAD;
    }
}

void jg_body_add(const struct jg_bodies *bodies, struct jg_body *body, const char *bytes,
                 size_t size)
{
    if (body->code)
        return;
    if (!body->is_spooled) {
        jg_buffer_add(&body->bytes, bytes, size);
        return;
    }
    lseek(bodies->spool, body->spool_offset + body->spooled_bytes, SEEK_SET);
    body->code = -jg_write_all(bodies->spool, bytes, size);
    body->spooled_bytes += (int64_t)size;
}

int jg_body_read(const struct jg_bodies *bodies, const struct jg_body *body, struct jg_buffer *copy)
{
    size_t size = body->is_spooled ? (size_t)body->spooled_bytes : body->bytes.size;
    if (body->code || size == 0)
        return body->bytes.failed ? -ENOMEM : -body->code;
    if (body->bytes.failed || !jg_buffer_reserve(copy, size))
        return -ENOMEM;
    if (!body->is_spooled) {
        jg_buffer_add(copy, body->bytes.data, size);
        return 0;
    }
    if (pread(bodies->spool, copy->data + copy->size, size, body->spool_offset) != (ssize_t)size)
        return -EIO;
    copy->data[copy->size += size] = '\0';
    return 0;
}

void jg_body_free(struct jg_bodies *bodies, struct jg_body *body)
{
    bodies->memory_bytes -= body->reserved_bytes;
    if (body->is_spooled && --bodies->spooled == 0)
        jg_close(&bodies->spool);
    jg_buffer_free(&body->bytes);
    *body = (struct jg_body){0};
}
