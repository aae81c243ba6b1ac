/* Runs a command as our child and records it. */
#pragma once

#include "recorder/settings.h"

/* Returns the command's exit code, dies of the signal that it died of, or fails before it has
 * started. This takes over the process's signals, descriptors and children for good.
 * `command` must be the end of the process's own arguments. */
int jg_run(char *const *command, const struct jg_settings *settings, struct jg_error *error);
