/* The secret that a collector and its clients share. It never stands on a command line. */
#ifndef JG_CLI_TOKEN_H
#define JG_CLI_TOKEN_H

#include "cli/command.h"

extern const struct jg_option jg_token_file_option;

/* From --token-file, $JOBGAUGE_TOKEN_FILE or $JOBGAUGE_TOKEN, in that order. Without any of them
 * `token` stays empty. */
int jg_read_token(const struct jg_arguments *arguments, struct jg_buffer *token,
                  struct jg_error *error);

#endif
