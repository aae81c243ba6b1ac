/* Named numbers and strings: the payload of every record that is written rarely. A table of
 * `struct jg_field` ties the names to the members of a struct, for writing and for reading. Both
 * mask the secrets in every string. */
#pragma once

#include <stddef.h>

#include "recording/wire.h"

enum jg_field_type {
    JG_FIELD_INTEGER, /* int64_t; left out if JG_UNKNOWN */
    JG_FIELD_TEXT,    /* char[]; left out if empty */
    JG_FIELD_BUFFER,  /* struct jg_buffer; left out if empty */
};

struct jg_field {
    const char *name; /* NULL ends a table */
    enum jg_field_type type;
    size_t offset;
    size_t size;
};

#define JG_FIELD(type, owner, member)                                                   \
    {                                                                                   \
#member, JG_FIELD_##type, offsetof(owner, member), sizeof(((owner *)0)->member) \
    }

/* Makes every member unknown or empty. Buffers must be zeroed or in use. */
void jg_fields_reset(const struct jg_field *fields, void *object);
void jg_fields_put(struct jg_buffer *out, const struct jg_field *fields, const void *object);
/* Resets the object, then fills in the members that the payload names. Skips other names. */
void jg_fields_get(struct jg_cursor payload, const struct jg_field *fields, void *object);
