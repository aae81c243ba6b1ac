/* A part is a command that is a program of its own, jobgauge-NAME, because it needs further
 * libraries. It lies beside jobgauge or in its Python package. Its options are linked into both. */
#pragma once

#include "options/command.h"

extern const struct jg_option jg_until_eof_option;

/* Appends the program's path. If it was not built, the error names the packages to install. */
int jg_part_find(const struct jg_command *command, struct jg_buffer *path, struct jg_error *error);
/* The `run` of such a command: becomes the program. */
int jg_part_become(const struct jg_arguments *arguments);

/* Returns a descriptor that can be read once SIGINT, SIGTERM or SIGHUP has come, or `hangup_fd` has
 * hung up, unless that is negative. Call it before any thread starts. */
int jg_part_open_stop_fd(int hangup_fd);
