/* Measurements, one to a line, as JSON or CSV. */
#pragma once

#include "base/buffer.h"

enum jg_line_format {
    JG_JSON_LINES,
    JG_CSV
};

struct jg_line {
    double timestamp; /* seconds since 1970 */
    const char *device;
    const char *name;
    const char *statistic;
    double value;
    const char *unit;
    const char *recording; /* NULL to leave this column out */
    bool is_exact;         /* a job's own number, which may need every digit */
    const char *metadata;  /* of a phase, for JSON; or NULL */
};

/* Appends the first line, if the format has one. */
void jg_lines_begin(struct jg_buffer *out, enum jg_line_format format, bool with_recording);
void jg_lines_add(struct jg_buffer *out, enum jg_line_format format, const struct jg_line *line);
