/* The Python API's recorder, which has no watcher. It records its starter or another process. */
#pragma once

#include "recorder/plan.h"

struct jg_detached_options {
    bool streams;                /* every sample goes to the program */
    const char *const *epilogue; /* a command for when the process dies unannounced; or NULL */
    bool serves_sections;        /* see sections.h */
};

/* Forks a recorder that leaves the caller's session, and talks to its starter through the socket
 * on standard input. The caller is to exit at once, so that the recorder is nobody's child. */
int jg_record_detached(pid_t pid, struct jg_settings *settings,
                       const struct jg_detached_options *options, struct jg_error *error);
