/* A streaming JSON writer. Any bytes give valid JSON, and an unknown value gives null.
 * Each call takes the member's key, or NULL inside an array and at the top. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

struct jg_json {
    struct jg_buffer *out; /* borrowed */
    bool indented;
    int depth;
    bool has_member;
};

/* `bracket` is '{' or '[' to open, and '}' or ']' to close. A newline follows the last one. */
void jg_json_open(struct jg_json *json, const char *key, char bracket);
void jg_json_close(struct jg_json *json, char bracket);
/* NULL is null. Bytes that are not UTF-8 become U+FFFD. */
void jg_json_string(struct jg_json *json, const char *key, const char *text);
/* As jg_json_string(), but the empty string is null too. */
void jg_json_name(struct jg_json *json, const char *key, const char *text);
/* An array, from a list of strings. */
void jg_json_strings(struct jg_json *json, const char *key, const struct jg_buffer *strings);
void jg_json_integer(struct jg_json *json, const char *key, int64_t value);
void jg_json_number(struct jg_json *json, const char *key, double value);
void jg_json_bool(struct jg_json *json, const char *key, bool value);

/* With every digit that it takes to read the same number back. */
void jg_json_exact(struct jg_json *json, const char *key, double value);
/* A number, true, false or null as it stands, and anything else as a string. */
void jg_json_literal(struct jg_json *json, const char *key, const char *text);
bool jg_json_is_literal(const char *text);

void jg_json_add_exact(struct jg_buffer *out, double value);
/* Appends a finite number to six decimals at most, with no trailing zeros. */
void jg_json_add_decimal(struct jg_buffer *out, double value);
