/* Runs a command as our child and records it. */
#pragma once

#include "collect/reaped.h"
#include "recorder/settings.h"

/* Returns the command's exit code, dies of the signal that it died of, or fails before it has
 * started. This takes over the process's signals, descriptors and children for good.
 * `command` must be the end of the process's own arguments. */
int jg_run(char *const *command, const struct jg_settings *settings, struct jg_error *error);

struct jg_timed_run {
    int64_t elapsed_us;
    int exec_errno;          /* 0 if the command started */
    struct jg_reaped reaped; /* the command last, after its orphans */
    struct jg_buffer
        summary; /* the observer's; empty if the recorder failed. The caller frees it */
};

/* The same, but as GNU time is a parent: it keeps all descriptors open, ignores SIGINT and SIGQUIT,
 * and returns 0 however the command ended, with signals as they were. `timed` starts zeroed. */
int jg_run_timed(char *const *command, const struct jg_settings *settings,
                 struct jg_timed_run *timed, struct jg_error *error);
