/* The main loop of `push`: once a second it sends what is new in each recording, and retries with
 * backoff, until all are delivered. */
#pragma once

#include "push/http.h"

struct jg_push_task {
    const char *const *paths; /* of files and folders; ends with NULL */
    const char *url;
    struct jg_remote *remote; /* NULL unless the URL is for remote write */
    const char *own_id;       /* of the recording, if `run` or `attach` started us; or NULL */
    bool once, watches;
    int64_t timeout_us;
};

/* Says what goes wrong on standard error. Returns whether all was delivered. */
bool jg_follow_recordings(const struct jg_push_task *task, struct jg_http *http);
