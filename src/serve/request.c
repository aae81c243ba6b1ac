#include "serve/request.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "recording/shipping.h"

void jg_request_init(struct jg_request *request, struct MHD_Connection *connection,
                     struct jg_store *store)
{
    *request = (struct jg_request){.connection = connection,
                                   .store = store,
                                   .status = MHD_HTTP_OK,
                                   .content_type = "application/json",
                                   .json = {.out = &request->reply},
                                   .file = -1};
}

void jg_request_free(struct jg_request *request)
{
    JG_EACH_ITEM (source, &request->sources, struct jg_source)
        free(source->path);
    jg_buffer_free(&request->sources);
    jg_buffer_free(&request->body);
    jg_buffer_free(&request->sync.path);
    jg_buffer_free(&request->headers);
    jg_buffer_free(&request->reply);
    jg_close(&request->file);
}

const char *jg_request_header(const struct jg_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *jg_request_parameter(const struct jg_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

bool jg_request_count(struct jg_request *request, const char *name, int64_t least, int64_t most,
                      int64_t *value)
{
    const char *text = jg_request_parameter(request, name);
    if (!text)
        return true;
    *value = jg_parse_count(text);
    return (*value >= least && *value <= most) ||
           jg_request_refuse(request, MHD_HTTP_BAD_REQUEST,
                             "%s must be a whole number from %lld to %lld, not '%.60s'", name,
                             (long long)least, (long long)most, text);
}

void jg_request_add_header(struct jg_request *request, const char *name, const char *value)
{
    jg_buffer_add_string(&request->headers, "%s", name);
    jg_buffer_add_string(&request->headers, "%s", value);
}

bool jg_request_refuse(struct jg_request *request, unsigned status, const char *format, ...)
{
    char message[600];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    request->status = status;
    request->content_type = "application/json";
    request->deferred = NULL;
    jg_close(&request->file);
    jg_buffer_free(&request->reply);
    request->json = (struct jg_json){.out = &request->reply};
    jg_json_open(&request->json, NULL, '{');
    jg_json_string(&request->json, "error", message);
    jg_json_close(&request->json, '}');

    /* Again for `push`, which then needs no parser of JSON. */
    JG_AUTO_BUFFER line = {0};
    jg_text_add_printable(&line, message, sizeof message / 2);
    jg_request_add_header(request, JG_ERROR_HEADER, jg_buffer_text(&line));
    return false;
}

bool jg_request_refuse_for_disk(struct jg_request *request, int code)
{
    bool is_full = code == ENOSPC || code == EDQUOT || code == EFBIG;
    return jg_request_refuse(
        request, is_full ? MHD_HTTP_INSUFFICIENT_STORAGE : MHD_HTTP_INTERNAL_SERVER_ERROR,
        "cannot store the recording in %s: %s", request->store->folder, strerror(code));
}

void jg_request_add_source(struct jg_request *request, const struct jg_stored *stored)
{
    if (!jg_buffer_reserve(&request->sources, sizeof(struct jg_source)))
        return;
    struct jg_source source = {.path = strdup(stored->path),
                               .rank = stored->allocation.rank,
                               .unix_us = stored->start.unix_us,
                               .size = stored->size,
                               .has_end = stored->has_end};
    jg_text_copy(source.id, sizeof source.id, stored->id);
    jg_text_copy(source.host, sizeof source.host, stored->start.host);
    request->sources.failed = !source.path;
    jg_buffer_add(&request->sources, &source, sizeof source);
}

void jg_request_defer(struct jg_request *request, jg_answer *work)
{
    request->deferred = work;
    if (request->sources.failed)
        jg_request_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE, "the collector is out of memory");
}

const struct jg_stored *jg_request_recording(struct jg_request *request)
{
    const struct jg_stored *stored = jg_store_find(request->store, request->name);
    if (!stored)
        jg_request_refuse(request, MHD_HTTP_NOT_FOUND, "there is no recording '%s'", request->name);
    return stored;
}

void jg_request_report(struct jg_request *request, jg_report *report)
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
