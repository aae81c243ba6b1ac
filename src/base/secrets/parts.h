/* What the files of the masker share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define JG_SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"

struct jg_slice {
    const char *at, *end;
};

/* What a name says of its value. */
enum jg_secrecy {
    JG_PUBLIC,
    JG_SECRET_IF_RANDOM,   /* --key */
    JG_SECRET_UNLESS_WORD, /* model.token: as the next, but a lower-case word is kept too */
    JG_SECRET_IF_OPAQUE,   /* --token: unless it is a path, a small number or such as </s> */
    JG_SECRET,             /* --password */
    JG_SECRET_LINE,        /* Cookie: blanks and semicolons do not end it */
};

/* Not <ctype.h>, which follows the locale of a job that has our library. */
static inline bool jg_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool jg_is_upper(char byte)
{
    return byte >= 'A' && byte <= 'Z';
}

static inline bool jg_is_lower(char byte)
{
    return byte >= 'a' && byte <= 'z';
}

static inline bool jg_is_alnum(char byte)
{
    return jg_is_lower(byte) || jg_is_upper(byte) || jg_is_digit(byte);
}

static inline bool jg_is_in_name(char byte)
{
    return jg_is_alnum(byte) || byte == '_' || byte == '-' || byte == '.';
}

static inline bool jg_is_one_of(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static inline size_t jg_slice_size(struct jg_slice slice)
{
    return (size_t)(slice.end - slice.at);
}

/* A NUL beyond the end. */
static inline char jg_slice_peek(struct jg_slice slice, size_t offset)
{
    return (char)(offset < jg_slice_size(slice) ? slice.at[offset] : 0);
}

static inline struct jg_slice jg_slice_head(struct jg_slice slice, size_t most)
{
    return (struct jg_slice){slice.at, jg_slice_size(slice) > most ? slice.at + most : slice.end};
}

static inline bool jg_slice_starts(struct jg_slice slice, const char *prefix)
{
    for (; *prefix; prefix++, slice.at++) {
        if (slice.at == slice.end || *slice.at != *prefix)
            return false;
    }
    return true;
}

/* How many bytes at its start are among these. */
static inline size_t jg_slice_span(struct jg_slice slice, const char *bytes)
{
    size_t count = 0;
    while (jg_is_one_of(jg_slice_peek(slice, count), bytes))
        count++;
    return count;
}

/* names.c */

/* Ignores case. The list is in lower case, with a blank before and after each word. */
bool jg_slice_is_listed(struct jg_slice word, const char *list);
enum jg_secrecy jg_secrecy_of(struct jg_slice name);

/* shapes.c: what a value looks like. Only `jg_find_*` look further than some hundred bytes. */

bool jg_has_random_run(struct jg_slice value);
bool jg_value_is_secret(struct jg_slice value, enum jg_secrecy secrecy);
/* For a word that no name announces: not a file, a model or a setting. */
bool jg_looks_like_key(struct jg_slice word);
/* A token of a known issuer within `name`, or a private key or web hook that `name` begins. */
bool jg_find_known_shape(struct jg_slice name, const char *end, struct jg_slice *secret);
/* In what follows a URL's "://". */
bool jg_find_userinfo(struct jg_slice scheme, struct jg_slice rest, struct jg_slice *secret);
/* In what follows the first colon of me:password@host:3128. Without the port it is too like others,
 * such as model:v1@latest. */
bool jg_find_bare_password(struct jg_slice rest, struct jg_slice *secret);

/* values.c: where a value ends. */

enum jg_value_end {
    JG_ENDS_AT_BLANK,
    JG_ENDS_IN_QUERY,
    JG_ENDS_AT_QUOTE, /* the one that stands before its name */
    JG_ENDS_WITH_WORD,
};

struct jg_value_rule {
    enum jg_secrecy secrecy;
    enum jg_value_end end;
    char quote;
    bool may_be_prose;     /* as in "--token is required" */
    bool may_end_sentence; /* so that a last full stop is not its own */
    bool may_start_list;   /* as in api_key=x,model=gpt2 */
};

/* The length of the " Optional[str] " after a colon, if an = follows it; else 0. */
size_t jg_annotation_size(struct jg_slice rest);

/* Whether `rest` starts with a secret. */
bool jg_find_value(struct jg_slice rest, struct jg_value_rule rule, struct jg_slice *secret);
