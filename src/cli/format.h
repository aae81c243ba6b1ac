/* The option --format of `check` and `compare`. */
#pragma once

#include "options/command.h"

enum jg_output_format {
    JG_OUTPUT_TEXT,
    JG_OUTPUT_MARKDOWN,
    JG_OUTPUT_JSON,
};

/* A command has the first, or else the second and jg_json_option. */
extern const struct jg_option jg_format_option, jg_format_option_with_json;

int jg_output_format_read(enum jg_output_format *format, const struct jg_arguments *arguments,
                          struct jg_error *error);
