/* String helpers: safe copies, UTF-8 validation, escaping for terminals and shells, and spelling
 * suggestions. Text from users and their programs may hold any bytes. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "base/buffer.h"

/* A phase's metadata is a run of keys and values, each ended by the separator. A value starts with
 * one of the two letters. */
enum {
    JG_METADATA_SEPARATOR = 0x1f,
    JG_METADATA_TEXT = 's',
    JG_METADATA_LITERAL = 'j', /* a JSON number, truth or null */
};

/* In a function with printf's arguments: formats them into an array, as much as fits. */
#define JG_FORMAT_INTO(text, format)                      \
    do {                                                  \
        va_list arguments;                                \
        va_start(arguments, format);                      \
        vsnprintf(text, sizeof(text), format, arguments); \
        va_end(arguments);                                \
    } while (0)

/* Copies as much as fits, and always ends the copy with a NUL. */
void jg_text_copy(char *to, size_t capacity, const char *from);
bool jg_text_starts(const char *text, const char *prefix);
bool jg_text_ends(const char *text, const char *suffix);

/* Points into the string that was trimmed. */
struct jg_trimmed {
    const char *at;
    size_t size;
};
/* Without the blanks around it, such as the carriage return of a script saved on Windows. */
struct jg_trimmed jg_text_trim(const char *text, size_t size);

/* The length of the UTF-8 character at `text`, or 0 if the bytes there are not one. */
size_t jg_text_decode(const char *text, uint32_t *code_point);
/* Whether a terminal would obey this character, or reorder the line for it. */
bool jg_text_is_control(uint32_t code_point);

/* Appends `text` with control characters and invalid bytes spelled as \xNN. It stops with "..."
 * at `limit` characters, and returns how many it appended. */
size_t jg_text_add_printable(struct jg_buffer *out, const char *text, size_t limit);
/* Appends one word of a command, in single quotes if a shell would need them. */
void jg_text_add_shell_word(struct jg_buffer *out, const char *word);

/* Finds what a user probably meant: offer every valid word, then read `best`. */
struct jg_nearest {
    const char *typed;
    const char *best; /* NULL until a word is offered; borrowed */
    size_t distance;  /* edits between the two */
};
void jg_nearest_offer(struct jg_nearest *nearest, const char *word);
/* Whether `best` is near enough to be called a typing mistake. */
bool jg_nearest_is_close(const struct jg_nearest *nearest);
