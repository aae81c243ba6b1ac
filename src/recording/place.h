/* Where recordings are kept, and how to tell that one is still being written. */
#ifndef JG_RECORDING_PLACE_H
#define JG_RECORDING_PLACE_H

#include "recording/records.h"

#define JG_RECORDING_SUFFIX ".jg"
/* Of our own recorders and pushers, which are no part of a job that they run in. */
#define JG_RECORDER_NAME "jobgauge-record"

/* Whether a file of this name in a folder is taken for a recording. */
bool jg_names_recording(const char *name);
/* $JOBGAUGE_DIR, or "jobgauge-runs". */
const char *jg_default_folder(void);
/* Appends a path in that folder which no other rank, host or requeue can choose. */
void jg_new_recording_path(const struct jg_start *start, struct jg_buffer *path);

/* Names a process of this host as the watcher of a recording. */
void jg_start_mark_watcher(struct jg_start *start, int64_t watcher_pid);

enum jg_liveness {
    JG_WATCHER_ALIVE,
    JG_WATCHER_GONE,
    JG_WATCHER_ELSEWHERE
};
enum jg_liveness jg_watcher_liveness(const struct jg_start *start);

#endif
