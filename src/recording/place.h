/* Where recordings are kept, and how to tell that one is still being written. */
#pragma once

#include "recording/records.h"

#define JG_RECORDING_SUFFIX ".jg"
/* Of our own recorders and pushers, which are no part of a job that they run in. */
#define JG_RECORDER_NAME "jobgauge-record"
/* Without "jobgauge" in it, so that `pkill jobgauge` leaves it out as it does the job. */
#define JG_WITNESS_NAME "jg-witness"
#define JG_USUAL_FOLDER "jobgauge-runs"

/* Whether a process has one of those two names. */
bool jg_names_helper(const char *name);
/* Whether a file of this name in a folder is taken for a recording. */
bool jg_names_recording(const char *name);
/* Whether jobgauge chose this name for one that began before a time of day, which may be unknown.
 */
bool jg_names_recording_before(const char *name, int64_t unix_us);
/* $JOBGAUGE_DIR, or NULL. */
const char *jg_named_folder(void);
/* Where to look for recordings: that; else this user's own, such as "jobgauge-runs-1000", if it
 * exists and the usual folder is not this user's; else the usual folder. */
const char *jg_default_folder(void);
/* Where to put them: the same, but this user's own if another user has closed the usual one. */
const char *jg_recording_folder(void);
/* Appends a path in a folder which no other rank, host or requeue can choose. */
void jg_new_recording_path(const struct jg_start *start, const char *folder,
                           struct jg_buffer *path);

/* Names a process of this host as the watcher of a recording. */
void jg_start_mark_watcher(struct jg_start *start, int64_t watcher_pid);
void jg_start_mark_recorder(struct jg_start *start, int64_t recorder_pid);

enum jg_liveness {
    JG_WATCHER_ALIVE,
    JG_WATCHER_GONE,
    JG_WATCHER_ELSEWHERE
};
/* It counts as alive while its recorder is. */
enum jg_liveness jg_watcher_liveness(const struct jg_start *start);
