/* Finds passwords, tokens and keys, and puts stars in their place. docs/reference/secrets.md has
 * the rules.
 *
 * Text may hold any bytes. If it ends with a NUL it is a command, with a NUL after each word.
 * Masking takes linear time, allocates nothing, and changes nothing the second time. Thread-safe.
 */
#pragma once

#include "base/buffer.h"

enum jg_stars {
    JG_FEW_STARS,      /* three at most, so text never grows */
    JG_STAR_EACH_BYTE, /* for bytes that must keep their offsets */
};

/* Returns the new size. */
size_t jg_mask_bytes(char *text, size_t size, enum jg_stars stars);
/* The same for a phase's metadata, in which a value is also judged by its key. */
size_t jg_mask_metadata(char *metadata, size_t size, enum jg_stars stars);

void jg_mask_text(char *text);
/* Masks what a buffer holds from an offset on. */
void jg_mask_buffer(struct jg_buffer *buffer, size_t from);

/* Whether a value is a secret as a whole, for the name that it has. */
bool jg_is_secret(const char *name, size_t name_size, const char *value, size_t value_size);
