#include "serve/router.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "recording/masking.h"
#include "recording/shipping.h"

static void summarise(struct jg_request *request)
{
    jg_request_report(request, jg_report_json);
}

/* Only a recording that has secrets to mask is sent from memory. */
static void send_bytes(struct jg_request *request)
{
    const struct jg_source *source = JG_ITEMS(&request->sources, struct jg_source);
    struct jg_buffer *bytes = &request->reply;
    if (!jg_buffer_reserve(bytes, (size_t)source->size))
        return;
    int fd = request->file = jg_open("%s", source->path);
    ssize_t got = fd < 0 ? -1 : pread(fd, bytes->data, (size_t)source->size, 0);
    if (got < 0) {
        jg_request_refuse(request, MHD_HTTP_INTERNAL_SERVER_ERROR, "cannot read %s: %s",
                          source->path, strerror(fd < 0 ? -fd : errno));
        return;
    }
    request->content_type = JG_UPLOAD_TYPE;
    request->file_size = got;
    bytes->size = (size_t)got;
    if (jg_mask_records(bytes->data, bytes->size))
        jg_close(&request->file);
    else
        jg_buffer_free(bytes);
}

static void answer_from_recording(struct jg_request *request)
{
    const struct jg_stored *stored = jg_request_recording(request);
    if (!stored)
        return;
    jg_request_add_source(request, stored);
    jg_request_defer(request, request->read_sources);
}

static void answer_from_job(struct jg_request *request)
{
    const struct jg_stored *member = jg_store_find(request->store, request->name);
    JG_EACH_STORED (stored, request->store) {
        if (member && strcmp(stored->job, member->job) == 0)
            jg_request_add_source(request, stored);
    }
    if (request->sources.size > 0)
        jg_request_defer(request, request->read_sources);
    else
        jg_request_refuse(request, MHD_HTTP_NOT_FOUND,
                          "there is no job '%s': take its `id` from " JG_API "/jobs",
                          request->name);
}

static void answer_from_all(struct jg_request *request)
{
    JG_EACH_STORED (stored, request->store)
        jg_request_add_source(request, stored);
    jg_request_defer(request, request->read_sources);
}

static jg_answer answer_index;

static const struct route {
    const char *method;
    const char *path; /* a star stands for one part */
    jg_answer *answer;
    jg_answer *read_sources; /* on a worker thread, for the three answers above */
} routes[] = {
    {"PUT", JG_API "/recordings/*/bytes", jg_answer_upload, NULL},
    {"GET", JG_API "/recordings/*/bytes", answer_from_recording, send_bytes},
    {"GET", JG_API "/recordings/*/summary", answer_from_recording, summarise},
    {"GET", JG_API "/recordings/*/series", answer_from_recording, jg_read_series},
    {"GET", JG_API "/recordings/*/events", answer_from_recording, jg_read_recording_events},
    {"GET", JG_API "/recordings/*/page", answer_from_recording, jg_read_page_data},
    {"GET", JG_API "/recordings/*", jg_answer_recording, NULL},
    {"GET", JG_API "/recordings", jg_answer_recordings, NULL},
    {"GET", JG_API "/jobs/*/summary", answer_from_job, summarise},
    {"GET", JG_API "/jobs/*/events", answer_from_job, jg_read_job_events},
    {"GET", JG_API "/jobs/*/page", answer_from_job, jg_read_page_data},
    {"GET", JG_API "/runs/page", answer_from_all, jg_read_runs_data},
    {"GET", JG_API "/jobs", jg_answer_jobs, NULL},
    {"GET", "/metrics", jg_answer_metrics, NULL},
    {"GET", "/", answer_index, NULL},
};

static void answer_index(struct jg_request *request)
{
    struct jg_json *json = &request->json;
    jg_request_add_header(request, "Vary", "Accept");
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "version", JG_VERSION);
    jg_json_open(json, "routes", '[');
    for (size_t i = 0; i < JG_COUNT(routes); i++) {
        char line[80];
        snprintf(line, sizeof line, "%s %s", routes[i].method, routes[i].path);
        jg_json_string(json, NULL, line);
    }
    jg_json_close(json, ']');
    jg_json_close(json, '}');
}

static bool matches(struct jg_request *request, const char *pattern, const char *path)
{
    for (; *pattern; pattern++) {
        size_t length = *pattern == '*' ? strcspn(path, "/") : *pattern == *path;
        if (length == 0)
            return false;
        if (*pattern == '*')
            snprintf(request->name, sizeof request->name, "%.*s", (int)length, path);
        path += length;
    }
    return !*path || strcmp(path, "/") == 0;
}

jg_answer *jg_route_find(struct jg_request *request, const char *method, const char *path)
{
    method = strcmp(method, "HEAD") == 0 ? "GET" : method;
    JG_AUTO_BUFFER allowed = {0};
    for (size_t i = 0; i < JG_COUNT(routes); i++) {
        if (!matches(request, routes[i].path, path))
            continue;
        request->read_sources = routes[i].read_sources;
        if (strcmp(method, routes[i].method) == 0)
            return routes[i].answer;
        jg_buffer_printf(&allowed, "%s%s", allowed.size ? ", " : "", routes[i].method);
    }
    if (allowed.size == 0) {
        jg_request_refuse(request, MHD_HTTP_NOT_FOUND, "there is no route %.100s: GET / lists them",
                          path);
        return NULL;
    }
    jg_request_add_header(request, "Allow", allowed.data);
    jg_request_refuse(request, MHD_HTTP_METHOD_NOT_ALLOWED, "this route takes %s", allowed.data);
    return NULL;
}
