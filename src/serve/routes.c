#include "serve/routes.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "recording/masking.h"
#include "recording/shipping.h"

const struct jg_stored *jg_route_recording(struct jg_request *request)
{
    const struct jg_stored *stored = jg_store_find(request->store, request->name);
    if (!stored)
        jg_request_refuse(request, MHD_HTTP_NOT_FOUND, "there is no recording '%s'", request->name);
    return stored;
}

bool jg_route_take_recording(struct jg_request *request)
{
    const struct jg_stored *stored = jg_route_recording(request);
    if (stored)
        jg_request_add_source(request, stored);
    return stored != NULL;
}

bool jg_route_take_job(struct jg_request *request)
{
    const struct jg_stored *member = jg_store_find(request->store, request->name);
    JG_EACH_STORED (stored, request->store) {
        if (member && strcmp(stored->job, member->job) == 0)
            jg_request_add_source(request, stored);
    }
    return request->sources.size > 0 ||
           jg_request_refuse(request, MHD_HTTP_NOT_FOUND,
                             "there is no job '%s': take its `id` from " JG_API "/jobs",
                             request->name);
}

void jg_route_report(struct jg_request *request, jg_report *report)
{
    JG_AUTO_BUFFER paths = {0};
    JG_EACH_ITEM (source, &request->sources, const struct jg_source)
        jg_buffer_add(&paths, &source->path, sizeof(char *));
    struct jg_error error;
    if (paths.failed)
        request->reply.failed = true;
    else if (report(&request->reply, JG_ITEMS(&paths, const char *), JG_ITEM_COUNT(&paths, char *),
                    &error) < 0)
        jg_request_refuse(request, MHD_HTTP_INTERNAL_SERVER_ERROR, "%s", error.text);
}

static void summarise(struct jg_request *request)
{
    jg_route_report(request, jg_report_json);
}

static void answer_job_summary(struct jg_request *request)
{
    if (jg_route_take_job(request))
        jg_request_defer(request, summarise);
}

static void answer_recording_summary(struct jg_request *request)
{
    if (jg_route_take_recording(request))
        jg_request_defer(request, summarise);
}

/* Only a recording that has secrets to mask is sent from memory. */
static void send_bytes(struct jg_request *request)
{
    const char *path = JG_ITEMS(&request->sources, struct jg_source)->path;
    struct jg_buffer *bytes = &request->reply;
    if (!jg_buffer_reserve(bytes, (size_t)request->file_size))
        return;
    int fd = request->file = jg_open("%s", path);
    ssize_t got = fd < 0 ? -1 : pread(fd, bytes->data, (size_t)request->file_size, 0);
    if (got < 0) {
        jg_request_refuse(request, MHD_HTTP_INTERNAL_SERVER_ERROR, "cannot read %s: %s", path,
                          strerror(fd < 0 ? -fd : errno));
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

static void answer_bytes(struct jg_request *request)
{
    const struct jg_stored *stored = jg_route_recording(request);
    if (!stored)
        return;
    request->file_size = stored->size;
    jg_request_add_source(request, stored);
    jg_request_defer(request, send_bytes);
}

static jg_answer answer_index;

static const struct route {
    const char *method;
    const char *path; /* a star stands for one part */
    jg_answer *answer;
} routes[] = {
    {"PUT", JG_API "/recordings/*/bytes", jg_answer_upload},
    {"GET", JG_API "/recordings/*/bytes", answer_bytes},
    {"GET", JG_API "/recordings/*/summary", answer_recording_summary},
    {"GET", JG_API "/recordings/*/series", jg_answer_series},
    {"GET", JG_API "/recordings/*/events", jg_answer_recording_events},
    {"GET", JG_API "/recordings/*/page", jg_answer_recording_page},
    {"GET", JG_API "/recordings/*", jg_answer_recording},
    {"GET", JG_API "/recordings", jg_answer_recordings},
    {"GET", JG_API "/jobs/*/summary", answer_job_summary},
    {"GET", JG_API "/jobs/*/events", jg_answer_job_events},
    {"GET", JG_API "/jobs/*/page", jg_answer_job_page},
    {"GET", JG_API "/jobs", jg_answer_jobs},
    {"GET", "/metrics", jg_answer_metrics},
    {"GET", "/", answer_index},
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
