/* The bodies of uploads while they arrive. Those that find no room in memory wait in a file, so
 * however many stall, no other is refused. For the main thread. */
#pragma once

#include "serve/store.h"

/* Zeroed, it is ready. */
struct jg_bodies {
    int64_t memory_bytes;
    int64_t spooled; /* how many use the file */
    int spool;       /* a sparse file with no name, open while any do */
};

/* Zeroed, it holds nothing. */
struct jg_body {
    struct jg_buffer bytes;
    int64_t reserved_bytes;
    bool is_spooled;
    int64_t spool_offset, spooled_bytes;
    int code; /* the errno, if it could not be kept */
};

/* `slot` is a small number that no other body has now. */
void jg_body_begin(struct jg_bodies *bodies, struct jg_body *body, const struct jg_store *store,
                   int slot, int64_t size);
void jg_body_add(const struct jg_bodies *bodies, struct jg_body *body, const char *bytes,
                 size_t size);
/* Appends all that has arrived to `copy`. Returns 0 or -errno. */
int jg_body_read(const struct jg_bodies *bodies, const struct jg_body *body,
                 struct jg_buffer *copy);
void jg_body_free(struct jg_bodies *bodies, struct jg_body *body);
