/* Reads the bearer token of `serve` and `push`, which is never given on a command line. The
 * collector and a remote-write receiver have separate variables, so neither host gets the other's.
 */
#pragma once

#include "options/command.h"

#define JG_COLLECTOR_TOKEN "JOBGAUGE_TOKEN"
#define JG_REMOTE_WRITE_TOKEN "JOBGAUGE_REMOTE_WRITE_TOKEN"

extern const struct jg_option jg_token_file_option;

/* From --token-file, the file that $VARIABLE_FILE names, or $VARIABLE, in that order. Without any
 * of them `token` stays empty. */
int jg_read_token(const struct jg_arguments *arguments, const char *variable,
                  struct jg_buffer *token, struct jg_error *error);
