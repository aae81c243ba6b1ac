#include "views/export/lines.h"

#include <math.h>

#include "base/json.h"
#include "base/text.h"
#include "views/json/parts.h"

void jg_lines_begin(struct jg_buffer *out, enum jg_line_format format, bool with_recording)
{
    if (format == JG_CSV)
        jg_buffer_printf(out, "timestamp,device,name,statistic,value,unit%s\n",
                         with_recording ? ",recording" : "");
}

/* Spreadsheets run a cell that starts like a formula, quoted or not; an apostrophe stops them. In
 * some countries they also part cells at semicolons. */
static void add_cell(struct jg_buffer *out, const char *text)
{
    static const char formula_starts[] = "=+-@";
    jg_buffer_add_byte(out, ',');
    if (!text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_")]) {
        jg_buffer_add_text(out, text);
        return;
    }
    JG_AUTO_BUFFER safe = {0};
    jg_text_add_printable(&safe, text, SIZE_MAX);
    jg_buffer_add_byte(out, '"');
    for (const char *at = jg_buffer_text(&safe); *at; at++) {
        char first = at[strspn(at, " \"")];
        if ((at == safe.data || at[-1] == ';') && first && strchr(formula_starts, first))
            jg_buffer_add_byte(out, '\'');
        if (*at == '"')
            jg_buffer_add_byte(out, '"');
        jg_buffer_add_byte(out, *at);
    }
    jg_buffer_add_byte(out, '"');
}

static void add_csv(struct jg_buffer *out, const struct jg_line *line)
{
    if (isfinite(line->timestamp))
        jg_json_add_decimal(out, line->timestamp);
    add_cell(out, line->device);
    add_cell(out, line->name);
    add_cell(out, line->statistic);
    jg_buffer_add_byte(out, ',');
    if (isfinite(line->value))
        (line->is_exact ? jg_json_add_exact : jg_json_add_decimal)(out, line->value);
    add_cell(out, line->unit);
    if (line->recording)
        add_cell(out, line->recording);
    jg_buffer_add_byte(out, '\n');
}

static void add_json(struct jg_buffer *out, const struct jg_line *line)
{
    struct jg_json json = {.out = out};
    jg_json_open(&json, NULL, '{');
    jg_json_number(&json, "timestamp", line->timestamp);
    jg_json_string(&json, "device", line->device);
    jg_json_string(&json, "name", line->name);
    jg_json_string(&json, "statistic", line->statistic);
    (line->is_exact ? jg_json_exact : jg_json_number)(&json, "value", line->value);
    jg_json_string(&json, "unit", line->unit);
    if (line->recording)
        jg_json_string(&json, "recording", line->recording);
    if (line->metadata && *line->metadata)
        jg_json_metadata(&json, "metadata", line->metadata);
    jg_json_close(&json, '}');
}

void jg_lines_add(struct jg_buffer *out, enum jg_line_format format, const struct jg_line *line)
{
    (format == JG_CSV ? add_csv : add_json)(out, line);
}
