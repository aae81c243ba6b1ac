/* Records a process that is already running. */
#pragma once

#include "recorder/settings.h"

/* Returns 0 when the process has ended, or when we get SIGINT, SIGTERM or SIGHUP, which the
 * process does not get. */
int jg_attach(pid_t pid, const struct jg_settings *settings, struct jg_error *error);
