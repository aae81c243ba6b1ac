/* The options of `push`, which src/push reads. */
#pragma once

#include "options/command.h"

extern const struct jg_command jg_push_command;
extern const struct jg_option jg_to_option, jg_ca_file_option, jg_once_option, jg_watch_option,
    jg_timeout_option, jg_remote_write_option, jg_step_option;

/* Appends an option's URL, without blanks or a last slash. A bare HOST:PORT means HTTP. */
int jg_read_url(const struct jg_arguments *arguments, const struct jg_option *option,
                struct jg_buffer *url, struct jg_error *error);
