#include "views/export/lines.h"

#include <math.h>

#include "base/json.h"
#include "views/export/csv.h"
#include "views/json/parts.h"

void jg_lines_begin(struct jg_buffer *out, enum jg_line_format format, bool with_recording)
{
    if (format == JG_CSV)
        jg_buffer_printf(out, "timestamp,device,name,statistic,value,unit%s\n",
                         with_recording ? ",recording" : "");
}

static void add_cell(struct jg_buffer *out, const char *text)
{
    jg_buffer_add_byte(out, ',');
    jg_csv_add_text(out, text);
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
