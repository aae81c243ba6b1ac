#include "views/page/numbers.h"

#include "base/number.h"

static void add_rounded(struct jg_buffer *out, double value, int digits)
{
    if (!isfinite(value) || value == 0) {
        jg_buffer_add_text(out, value == 0 ? "0" : "null");
        return;
    }
    double size = value < 0 ? -value : value, top = 1;
    while (digits-- > 0)
        top *= 10;
    int exponent = 0;
    for (; size >= top; exponent++)
        size /= 10;
    for (; size * 10 < top; exponent--)
        size *= 10;
    long long whole = (long long)(size + 0.5);
    for (; whole % 10 == 0; exponent++)
        whole /= 10;
    jg_buffer_printf(out, "%s%lld", value < 0 ? "-" : "", whole);
    if (exponent >= 0 && exponent <= 2)
        jg_buffer_add(out, "00", (size_t)exponent);
    else
        jg_buffer_printf(out, "e%d", exponent);
}

void jg_page_put_numbers(struct jg_json *json, const char *key, const double *values, size_t count,
                         int digits)
{
    size_t same = 1;
    while (same < count && jg_bits_of(values[same]) == jg_bits_of(values[0]))
        same++;
    jg_json_open(json, key, '[');
    for (size_t i = 0; i < (same == count ? 1 : count); i++) {
        if (i > 0)
            jg_buffer_add_byte(json->out, ',');
        add_rounded(json->out, values[i], digits);
    }
    jg_json_close(json, ']');
}

void jg_page_put_column(struct jg_json *json, const char *key, const struct jg_buffer *rows,
                        size_t index, size_t width, int digits)
{
    JG_AUTO_BUFFER column = {0};
    for (size_t i = index; i < JG_ITEM_COUNT(rows, double); i += width)
        jg_buffer_add(&column, JG_ITEMS(rows, double) + i, sizeof(double));
    json->out->failed |= rows->failed || column.failed;
    jg_page_put_numbers(json, key, JG_ITEMS(&column, double), JG_ITEM_COUNT(&column, double),
                        digits);
}
