/* Keeps secrets out of recordings. Text is masked when a record is written, and again when it is
 * read, since older recordings hold it as it was. */
#pragma once

#include "base/secrets.h"
#include "recording/wire.h"

/* jg_mask_bytes or jg_mask_metadata. */
typedef size_t jg_masker(char *text, size_t size, enum jg_stars stars);

void jg_put_masked(struct jg_buffer *out, const char *text, size_t size, jg_masker *mask);
/* Copies as much of a string as fits. */
void jg_get_masked(struct jg_cursor *cursor, char *text, size_t capacity, jg_masker *mask);

/* For bytes that are handed on as they are: masks the whole records among them in place, with their
 * sizes kept and their checksums renewed. Returns whether any changed. */
bool jg_mask_records(void *bytes, size_t size);
