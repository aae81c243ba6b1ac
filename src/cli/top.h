/* The options of `top`, which src/top reads. */
#ifndef JG_CLI_TOP_H
#define JG_CLI_TOP_H

#include "cli/command.h"

extern const struct jg_option jg_top_pid_option, jg_top_refresh_option;

#endif
