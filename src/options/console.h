/* A command's entry point and output: results, errors and help. Messages may hold any bytes. */
#pragma once

#include "options/command.h"

/* Puts a passing line on standard error's terminal, which the other functions wipe, as "" does. */
void jg_show_status(const char *text);
/* Writes "jobgauge: <message>" to standard error, and returns JG_EXIT_FAILURE. */
int jg_complain(const char *format, ...) JG_PRINTF(1);
/* The same, followed by the command's usage. Returns its exit code for a mistake. */
int jg_complain_of_usage(const struct jg_command *command, const char *message);
/* Keeps standard output for jg_print() alone, since NVIDIA's stub library prints a banner. Returns
 * the descriptor that it now has. */
int jg_reserve_output(void);
/* Writes to standard output. Returns 0, or complains. */
int jg_print(const struct jg_buffer *text);
int jg_print_help(const struct jg_command *command);
/* Parses `words`, then calls `run` or prints the help or the error. Returns the exit code. */
int jg_command_main(const struct jg_command *command, const struct jg_command *const *all_commands,
                    int count, char **words, int (*run)(const struct jg_arguments *arguments));
