#include "base/text.h"

#include <ctype.h>
#include <string.h>

void jg_text_copy(char *to, size_t capacity, const char *from)
{
    size_t length = strnlen(from, capacity - 1);
    memmove(to, from, length);
    to[length] = '\0';
}

bool jg_text_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool jg_text_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

/* Text pasted from a web page or a spreadsheet brings these. */
static bool is_no_break_space(const char *at)
{
    return at[0] == '\xc2' && at[1] == '\xa0';
}

struct jg_trimmed jg_text_trim(const char *text, size_t size)
{
    for (size_t blank = 1; blank > 0; size -= blank)
        blank = size > 1 && is_no_break_space(text + size - 2) ? 2
                : size > 0 ? isspace((unsigned char)text[size - 1]) != 0
                           : 0;
    for (size_t blank = 1; blank > 0 && size > 0; text += blank, size -= blank)
        blank = size > 1 && is_no_break_space(text) ? 2 : isspace((unsigned char)*text) != 0;
    return (struct jg_trimmed){text, size};
}

size_t jg_text_decode(const char *text, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code_point = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return length;
}

bool jg_text_is_control(uint32_t code_point)
{
    return code_point < 0x20 || (code_point >= 0x7f && code_point <= 0x9f) || code_point == 0x61c ||
           code_point == 0x200e || code_point == 0x200f ||
           (code_point >= 0x2028 && code_point <= 0x202e) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

size_t jg_text_add_printable(struct jg_buffer *out, const char *text, size_t limit)
{
    size_t shown = 0;
    while (*text) {
        if (shown + 3 >= limit && strnlen(text, 4) > 3) {
            jg_buffer_add_text(out, "...");
            return shown + 3;
        }
        uint32_t code_point;
        size_t length = jg_text_decode(text, &code_point);
        if (length > 0 && !jg_text_is_control(code_point)) {
            jg_buffer_add(out, text, length);
            text += length;
            shown++;
        } else if (*text == '\n' || *text == '\t') {
            jg_buffer_add_text(out, *text++ == '\n' ? "\\n" : "\\t");
            shown += 2;
        } else {
            jg_buffer_printf(out, "\\x%02x", (unsigned char)*text++);
            shown += 4;
        }
    }
    return shown;
}

void jg_text_add_shell_word(struct jg_buffer *out, const char *word)
{
    bool plain = *word != '\0';
    for (const char *at = word; *at && plain; at++)
        plain =
            isalnum((unsigned char)*at) || (unsigned char)*at >= 0x80 || strchr("@%+=:,./-_", *at);
    if (plain) {
        jg_buffer_add_text(out, word);
        return;
    }
    jg_buffer_add_byte(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            jg_buffer_add_text(out, "'\\''");
        else
            jg_buffer_add_byte(out, *word);
    }
    jg_buffer_add_byte(out, '\'');
}

enum {
    LONGEST_COMPARED = 63
};

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[LONGEST_COMPARED + 1];
    size_t width = strnlen(b, LONGEST_COMPARED);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; i < LONGEST_COMPARED && a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t replaced =
                diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
            size_t inserted = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = replaced < inserted ? replaced : inserted;
        }
    }
    return row[width];
}

void jg_nearest_offer(struct jg_nearest *nearest, const char *word)
{
    bool abbreviates = strlen(nearest->typed) >= 3 && jg_text_starts(word, nearest->typed);
    size_t distance = abbreviates ? 1 : edit_distance(nearest->typed, word);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = word;
        nearest->distance = distance;
    }
}

bool jg_nearest_is_close(const struct jg_nearest *nearest)
{
    return nearest->best && nearest->distance <= 1 + strlen(nearest->typed) / 3;
}
