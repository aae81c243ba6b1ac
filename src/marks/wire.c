#include "marks/wire.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>

#include "base/secrets.h"
#include "base/text.h"

unsigned jg_marks_socket_name(struct sockaddr_un *name, const char *address, const char *suffix)
{
    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t id_bytes = strcspn(address, ".");
    char *end = stpcpy(name->sun_path + 1, "jobgauge-");
    end = mempcpy(end, address,
                  id_bytes < JG_MARKS_ADDRESS_BYTES ? id_bytes : JG_MARKS_ADDRESS_BYTES);
    return (unsigned)(stpcpy(end, suffix) - (char *)name);
}

int64_t jg_marks_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The longest start of a text that has `most` bytes at most and splits no character. */
static size_t whole_start(const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    while (length > 0 && continues_character(text[length]))
        length--;
    return length;
}

static void copy_ends(char *to, size_t capacity, const char *name)
{
    size_t length = strlen(name);
    if (length < capacity) {
        memcpy(to, name, length + 1);
        return;
    }
    size_t half = (capacity - sizeof "...") / 2;
    const char *tail = name + length - half;
    while (continues_character(*tail))
        tail++;
    snprintf(to, capacity, "%.*s...%s", (int)whole_start(name, half), name, tail);
}

void jg_marks_copy_name(char *to, size_t capacity, const char *name)
{
    size_t length = strlen(name);
    if (length < capacity) {
        memcpy(to, name, length + 1);
        return;
    }
    /* The recorder masks too, but the cut could part a secret from its name. */
    int saved_errno = errno;
    char *masked = strdup(name);
    if (masked)
        jg_mask_text(masked);
    copy_ends(to, capacity, masked ? masked : "...");
    free(masked);
    errno = saved_errno;
}

static char *add_item(char *to, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        *to++ = (char)(text[i] == JG_METADATA_SEPARATOR ? ' ' : text[i]);
    *to = JG_METADATA_SEPARATOR;
    return to + 1;
}

void jg_marks_add_metadata(char metadata[JG_METADATA_BYTES], const char *key, const char *value,
                           bool is_literal)
{
    enum {
        FRAMING_BYTES = 4,
        SHORTEST_VALUE_BYTES = 24
    };
    size_t used = strlen(metadata);
    size_t key_length = strlen(key);
    if (used + key_length + FRAMING_BYTES + strnlen(value, SHORTEST_VALUE_BYTES) >
        JG_METADATA_BYTES)
        return;
    char cut[JG_METADATA_BYTES];
    jg_marks_copy_name(cut, JG_METADATA_BYTES - used - key_length - FRAMING_BYTES + 1, value);
    char *at = add_item(metadata + used, key, key_length);
    *at++ = is_literal ? JG_METADATA_LITERAL : JG_METADATA_TEXT;
    *add_item(at, cut, strlen(cut)) = '\0';
}
