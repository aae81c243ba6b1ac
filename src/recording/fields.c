#include "recording/fields.h"

#include "base/number.h"
#include "recording/masking.h"

enum {
    WIRE_INTEGER,
    WIRE_BYTES
};

void jg_fields_reset(const struct jg_field *fields, void *object)
{
    for (; fields->name; fields++) {
        void *member = (char *)object + fields->offset;
        if (fields->type == JG_FIELD_INTEGER)
            *(int64_t *)member = JG_UNKNOWN;
        else if (fields->type == JG_FIELD_TEXT)
            *(char *)member = '\0';
        else
            jg_buffer_clear(member);
    }
}

static void put_bytes(struct jg_buffer *out, const char *name, const char *bytes, size_t size)
{
    if (size == 0)
        return;
    jg_put_text(out, name);
    jg_put_unsigned(out, WIRE_BYTES);
    jg_put_masked(out, bytes, size, jg_mask_bytes);
}

void jg_fields_put(struct jg_buffer *out, const struct jg_field *fields, const void *object)
{
    for (; fields->name; fields++) {
        const void *member = (const char *)object + fields->offset;
        if (fields->type == JG_FIELD_TEXT) {
            put_bytes(out, fields->name, member, strlen(member));
        } else if (fields->type == JG_FIELD_BUFFER) {
            const struct jg_buffer *buffer = member;
            put_bytes(out, fields->name, buffer->data, buffer->size);
        } else if (jg_known(*(const int64_t *)member)) {
            jg_put_text(out, fields->name);
            jg_put_unsigned(out, WIRE_INTEGER);
            jg_put_signed(out, *(const int64_t *)member);
        }
    }
}

void jg_fields_get(struct jg_cursor payload, const struct jg_field *fields, void *object)
{
    jg_fields_reset(fields, object);
    while (jg_cursor_has_more(&payload)) {
        char name[64];
        jg_get_text(&payload, name, sizeof name);
        const struct jg_field *field = fields;
        while (field->name && (field->name[0] != name[0] || strcmp(field->name, name) != 0))
            field++;
        void *member = (char *)object + field->offset;

        if (jg_get_unsigned(&payload) == WIRE_INTEGER) {
            int64_t value = jg_get_signed(&payload);
            if (field->name && field->type == JG_FIELD_INTEGER && !payload.failed)
                *(int64_t *)member = value;
        } else if (field->name && field->type == JG_FIELD_TEXT) {
            jg_get_masked(&payload, member, field->size, jg_mask_bytes);
        } else {
            struct jg_cursor bytes = jg_get_bytes(&payload);
            if (field->name && field->type == JG_FIELD_BUFFER) {
                size_t before = ((struct jg_buffer *)member)->size;
                jg_buffer_add(member, bytes.at, (size_t)(bytes.end - bytes.at));
                jg_mask_buffer(member, before);
            }
        }
    }
}
