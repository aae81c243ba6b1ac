#include "collect/stacks/lines.h"

#include <stdbool.h>

enum {
    NO_LINE_IN_3_10 = -128,
    ENTRY_START = 0x80,
    FORM_NEXT_LINES = 10, /* this form and the next two add 0, 1 and 2 */
    FORM_WITH_STEP = 13,  /* and the next */
    FORM_NO_LINE = 15,
    MORE_BITS = 0x40,
};

static int64_t line_in_3_9(const unsigned char *table, size_t size, int64_t line, int64_t position)
{
    for (size_t i = 0; i + 1 < size && (position -= table[i]) >= 0; i += 2)
        line += (int8_t)table[i + 1];
    return line;
}

static int64_t line_in_3_10(const unsigned char *table, size_t size, int64_t line, int64_t position)
{
    for (size_t i = 0; i + 1 < size; i += 2) {
        line += (int8_t)table[i + 1] == NO_LINE_IN_3_10 ? 0 : (int8_t)table[i + 1];
        if ((position -= table[i]) < 0)
            return line;
    }
    return 0;
}

/* Six bits a byte, the lowest first, and the sign in the lowest bit of all. */
static int64_t signed_number(const unsigned char *at, const unsigned char *end)
{
    uint64_t bits = 0;
    for (int shift = 0; at < end && shift < 36; shift += 6) {
        bits |= (uint64_t)(*at & (MORE_BITS - 1)) << shift;
        if (!(*at++ & MORE_BITS))
            break;
    }
    return bits & 1 ? -(int64_t)(bits >> 1) : (int64_t)(bits >> 1);
}

static int64_t line_from_3_11(const unsigned char *table, size_t size, int64_t line,
                              int64_t position)
{
    for (size_t i = 0; i < size; i++) {
        if (!(table[i] & ENTRY_START))
            continue;
        int form = table[i] >> 3 & 0xf;
        if (form >= FORM_WITH_STEP && form != FORM_NO_LINE)
            line += signed_number(table + i + 1, table + size);
        else if (form >= FORM_NEXT_LINES && form != FORM_NO_LINE)
            line += form - FORM_NEXT_LINES;
        if ((position -= INT64_C(2) * ((table[i] & 7) + 1)) < 0)
            return line;
    }
    return 0;
}

int32_t jg_python_line(int minor, const unsigned char *table, size_t size, int32_t first_line,
                       int64_t position)
{
    int64_t line = position < 0  ? first_line
                   : minor == 9  ? line_in_3_9(table, size, first_line, position)
                   : minor == 10 ? line_in_3_10(table, size, first_line, position)
                                 : line_from_3_11(table, size, first_line, position);
    return line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}
