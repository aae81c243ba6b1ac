/* Gets /proc/PID/mem opened. Yama may refuse that to the recorder, which is no ancestor of the job.
 * Then the watcher or the job itself opens the file, and hands it over. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

enum jg_access_route {
    JG_ACCESS_DIRECT,
    JG_ACCESS_BY_WATCHER,
    JG_ACCESS_BY_JOB, /* only if it has our Python package */
};

/* Zeroed, it is ready. */
struct jg_handovers {
    struct jg_buffer all;
    int64_t count; /* ever */
};

/* kernel.yama.ptrace_scope; 0 without Yama. */
int jg_yama_scope(void);
enum jg_access_route jg_access_route(int yama_scope, bool has_watcher);

/* Keeps a copy of the descriptor, in the place of any earlier one of that process. */
void jg_handovers_add(struct jg_handovers *handovers, pid_t pid, int fd);
/* A copy of the process's descriptor, if it has come since `*tried`, which this sets; or -1. The
 * original stays, since it may be for the program that the process has just become. */
int jg_handovers_take(const struct jg_handovers *handovers, pid_t pid, int64_t *tried);
/* Closes those of processes that are gone. */
void jg_handovers_sweep(struct jg_handovers *handovers);
void jg_handovers_free(struct jg_handovers *handovers);
