/* What the user asked the recorder to do. */
#pragma once

#include "collect/allocation/allocation.h"
#include "collect/collector.h"
#include "recorder/alerts/rules.h"
#include "recording/labels.h"

/* Sees the recording as it is made, even if it cannot be stored. Its functions run in the
 * recorder's process, one call at a time. */
struct jg_observer {
    void *context;
    void (*take)(void *context, const void *bytes, size_t size);
    /* Appends a summary of all that it has taken. May be NULL. */
    void (*conclude)(void *context, struct jg_buffer *text, const char *path);
    /* Called while the job starts, for work that its end would otherwise wait for. May be NULL. */
    void (*prepare)(void *context);
    /* Appends the figures for the recording's overview, once it has taken the end. May be NULL. */
    void (*put_overview)(void *context, struct jg_buffer *figures, const char *path);
};

/* How to start the process that logs to experiment trackers. Both are lists of strings. */
struct jg_logging {
    struct jg_buffer pythons; /* the interpreters to try, in order */
    struct jg_buffer words;   /* its script, and that script's arguments */
};

struct jg_settings {
    const char *output; /* NULL for a new file in the usual folder */
    bool overwrite;
    bool stores_nothing;
    /* Only the summary is wanted: no variables for the job, no marks, no warnings, and no question
     * to a scheduler. */
    bool only_measures;
    const char *variable; /* NAME=VALUE for the job, or NULL */
    bool quiet;           /* alerts are recorded and acted on, but not shown */
    bool without_stacks;
    const struct jg_labels *labels; /* or NULL */
    int64_t interval_us;            /* JG_UNKNOWN for the default */
    struct jg_given_limits limits;
    struct jg_alert_settings alerts;
    struct jg_gpu_options gpus;
    const char *push_url,
        *pusher; /* where to send the recording, and the program for it; or NULL */
    const struct jg_logging *logging; /* or NULL */
    struct jg_observer observer;      /* zeroed for no summary */
};
