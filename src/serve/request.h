/* One request, as a route sees it. A route runs on the main thread, which also takes the uploads,
 * so one that reads files leaves that to jg_request_defer(). */
#pragma once

#include <sys/queue.h>

#include "base/json.h"
#include "serve/store.h"
#include "views/report.h"

struct MHD_Connection;
struct jg_request;
typedef void jg_answer(struct jg_request *request);

/* A recording, for work off the main thread. */
struct jg_source {
    char *path; /* owned */
    char id[24];
    char host[72];
    int64_t rank;
    int64_t unix_us;
    int64_t size;
    bool has_end;
};

/* What an upload waits for: see sync.h. */
struct jg_sync {
    bool is_wanted;
    struct jg_buffer path;
    const char *folder;
    bool with_folder, with_folders_above;
    int64_t old_size, size;
    int code; /* an errno, or 0 */
};

STAILQ_HEAD(jg_requests, jg_request);

struct jg_request {
    STAILQ_ENTRY(jg_request) queued;
    struct MHD_Connection *connection;
    struct jg_store *store; /* not for deferred work */
    char name[64];          /* what the star of the route's path stood for */
    struct jg_buffer body;
    struct jg_buffer sources; /* of struct jg_source */
    jg_answer *read_sources;  /* the route's, or NULL */
    jg_answer *deferred;
    struct jg_sync sync;
    bool is_postponed; /* the route has done nothing, and is to run again once a sync has ended */

    unsigned status;          /* 200 at first */
    const char *content_type; /* JSON at first */
    struct jg_buffer headers; /* strings: a name, its value, a name... */
    struct jg_buffer reply;
    struct jg_json json; /* writes to `reply` */
    /* If set, `reply` is in a form of the route's own, and this gives its text as it is sent. */
    int64_t (*stream_reply)(struct jg_buffer *reply, char *out, size_t room);
    int file; /* or -1; owned; its first `file_size` bytes are sent instead of `reply` */
    int64_t file_size;
};

void jg_request_init(struct jg_request *request, struct MHD_Connection *connection,
                     struct jg_store *store);
void jg_request_free(struct jg_request *request);

/* NULL if it is absent. */
const char *jg_request_header(const struct jg_request *request, const char *name);
const char *jg_request_parameter(const struct jg_request *request, const char *name);
/* Leaves *value alone if the parameter is absent. If it is unfit, refuses and returns false. */
bool jg_request_count(struct jg_request *request, const char *name, int64_t least, int64_t most,
                      int64_t *value);

void jg_request_add_header(struct jg_request *request, const char *name, const char *value);
/* Replaces the reply with {"error": "..."}. Returns false. */
bool jg_request_refuse(struct jg_request *request, unsigned status, const char *format, ...)
    JG_PRINTF(3);
/* The same, for an upload that failed with this errno. */
bool jg_request_refuse_for_disk(struct jg_request *request, int code);

/* The recording that the path names. If there is none, refuses and returns NULL. */
const struct jg_stored *jg_request_recording(struct jg_request *request);
void jg_request_add_source(struct jg_request *request, const struct jg_stored *stored);
/* Has another thread finish the reply from `sources`, once the route has returned. */
void jg_request_defer(struct jg_request *request, jg_answer *work);
/* Replies with a view of the sources. It reads them, so it is for deferred work. */
void jg_request_report(struct jg_request *request, jg_report *report);
