/* The options of `top`, which src/top reads. */
#pragma once

#include "options/command.h"

extern const struct jg_command jg_top_command;
extern const struct jg_option jg_top_pid_option, jg_top_refresh_option;
