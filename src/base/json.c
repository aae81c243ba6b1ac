#include "base/json.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/text.h"

static void add_string(struct jg_buffer *out, const char *text)
{
    jg_buffer_add_byte(out, '"');
    while (*text) {
        size_t plain = 0;
        while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' &&
               text[plain] != '\\')
            plain++;
        jg_buffer_add(out, text, plain);
        text += plain;
        if (!*text)
            break;
        uint32_t code_point;
        size_t length = jg_text_decode(text, &code_point);
        if (length == 0)
            jg_buffer_add_text(out, "\\ufffd");
        else if (*text == '"' || *text == '\\')
            jg_buffer_printf(out, "\\%c", *text);
        else if (jg_text_is_control(code_point))
            jg_buffer_printf(out, "\\u%04x", code_point);
        else
            jg_buffer_add(out, text, length);
        text += length ? length : 1;
    }
    jg_buffer_add_byte(out, '"');
}

static void begin_member(struct jg_json *json, const char *key)
{
    if (json->has_member)
        jg_buffer_add_text(json->out, json->indented ? "," : ", ");
    if (json->indented && json->depth > 0)
        jg_buffer_printf(json->out, "\n%*s", 2 * json->depth, "");
    if (key) {
        add_string(json->out, key);
        jg_buffer_add_text(json->out, ": ");
    }
    json->has_member = true;
}

void jg_json_open(struct jg_json *json, const char *key, char bracket)
{
    begin_member(json, key);
    jg_buffer_add_byte(json->out, bracket);
    json->depth++;
    json->has_member = false;
}

void jg_json_close(struct jg_json *json, char bracket)
{
    json->depth--;
    if (json->indented && json->has_member)
        jg_buffer_printf(json->out, "\n%*s", 2 * json->depth, "");
    jg_buffer_add_byte(json->out, bracket);
    json->has_member = json->depth > 0;
    if (json->depth == 0)
        jg_buffer_add_byte(json->out, '\n');
}

void jg_json_string(struct jg_json *json, const char *key, const char *text)
{
    begin_member(json, key);
    if (text)
        add_string(json->out, text);
    else
        jg_buffer_add_text(json->out, "null");
}

void jg_json_name(struct jg_json *json, const char *key, const char *text)
{
    jg_json_string(json, key, text && *text ? text : NULL);
}

void jg_json_strings(struct jg_json *json, const char *key, const struct jg_buffer *strings)
{
    jg_json_open(json, key, '[');
    JG_EACH_STRING (text, strings)
        jg_json_string(json, NULL, text);
    jg_json_close(json, ']');
}

void jg_json_integer(struct jg_json *json, const char *key, int64_t value)
{
    begin_member(json, key);
    if (jg_known(value))
        jg_buffer_printf(json->out, "%" PRId64, value);
    else
        jg_buffer_add_text(json->out, "null");
}

void jg_json_number(struct jg_json *json, const char *key, double value)
{
    begin_member(json, key);
    if (isfinite(value))
        jg_json_add_decimal(json->out, value);
    else
        jg_buffer_add_text(json->out, "null");
}

void jg_json_bool(struct jg_json *json, const char *key, bool value)
{
    begin_member(json, key);
    jg_buffer_add_text(json->out, value ? "true" : "false");
}

void jg_json_exact(struct jg_json *json, const char *key, double value)
{
    begin_member(json, key);
    if (isfinite(value))
        jg_json_add_exact(json->out, value);
    else
        jg_buffer_add_text(json->out, "null");
}

static bool skip_digits(const char **at)
{
    size_t count = strspn(*at, "0123456789");
    *at += count;
    return count > 0;
}

bool jg_json_is_literal(const char *text)
{
    const char *at = text + (*text == '-');
    if (*at == '0')
        at++;
    else if (!skip_digits(&at))
        return strcmp(text, "true") == 0 || strcmp(text, "false") == 0 || strcmp(text, "null") == 0;
    bool is_good = true;
    if (*at == '.') {
        at++;
        is_good = skip_digits(&at);
    }
    if (*at == 'e' || *at == 'E') {
        at += 1 + (at[1] == '+' || at[1] == '-');
        is_good &= strlen(at) <= 2 && skip_digits(&at);
    }
    return is_good && !*at;
}

void jg_json_literal(struct jg_json *json, const char *key, const char *text)
{
    begin_member(json, key);
    if (jg_json_is_literal(text))
        jg_buffer_add_text(json->out, text);
    else
        add_string(json->out, text);
}

void jg_json_add_exact(struct jg_buffer *out, double value)
{
    char text[40];
    int digits = DBL_DIG;
    do
        snprintf(text, sizeof text, "%.*g", digits, value);
    while (strtod(text, NULL) != value && ++digits <= DBL_DECIMAL_DIG);
    /* The locale's decimal point may be anything. */
    size_t whole = strspn(text, "-0123456789");
    size_t point = strcspn(text + whole, "0123456789e");
    jg_buffer_printf(out, "%.*s%s%s", (int)whole, text, point ? "." : "", text + whole + point);
}

void jg_json_add_decimal(struct jg_buffer *out, double value)
{
    if (value < 0) {
        jg_buffer_add_byte(out, '-');
        value = -value;
    }
    if (value >= 1e18) {
        jg_buffer_printf(out, "%.0f", value);
        return;
    }
    /* Integer formats, since a program that embeds us may have set a locale with decimal commas. */
    int64_t whole = (int64_t)value;
    int64_t fraction = (int64_t)((value - (double)whole) * 1e6 + 0.5);
    jg_buffer_printf(out, "%" PRId64, whole + fraction / 1000000);
    fraction %= 1000000;
    int decimals = 6;
    for (; fraction > 0 && fraction % 10 == 0; decimals--)
        fraction /= 10;
    if (fraction > 0)
        jg_buffer_printf(out, ".%0*" PRId64, decimals, fraction);
}
