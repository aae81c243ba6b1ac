/* Follows recordings, once a second, until a collector has all of each. */
#ifndef JG_PUSH_ROUND_H
#define JG_PUSH_ROUND_H

#include "push/http.h"

struct jg_errand {
    const char *const *paths; /* of files and folders; ends with NULL */
    const char *url;
    struct jg_remote *remote; /* NULL unless the URL is for remote write */
    const char *own_id;       /* of the recording, if `run` or `attach` started us; or NULL */
    bool once, watches;
    int64_t timeout_us;
};

/* Says what goes wrong on standard error. Returns whether all was delivered. */
bool jg_deliver(const struct jg_errand *errand, struct jg_http *http);

#endif
