#include "serve/routes.h"

#include <microhttpd.h>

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
