#include "serve/dashboard.h"

#include <microhttpd.h>
#include <stdio.h>

#include "serve/routes.h"
#include "views/page/page.h"

enum {
    SILENCE_SECONDS = 30
};

bool jg_dashboard_is_wanted(const struct jg_request *request, const char *method, const char *path)
{
    const char *accepted = jg_request_header(request, "Accept");
    return (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0) && strcmp(path, "/") == 0 &&
           accepted && strstr(accepted, "text/html");
}

void jg_dashboard_reply(struct jg_request *request, bool needs_token)
{
    JG_AUTO_BUFFER policy = {0};
    jg_buffer_clear(&request->reply);
    jg_page_of_collector(&request->reply, &policy, needs_token);
    request->reply.failed |= policy.failed;
    request->content_type = "text/html; charset=utf-8";
    jg_request_add_header(request, "Content-Security-Policy", jg_buffer_text(&policy));
    jg_request_add_header(request, "Cache-Control", "no-store");
}

/* Recordings only grow, so their sizes tell whether an open page has all there is. But one that
 * falls silent is at some time no longer taken to be running. */
static void report_if_new(struct jg_request *request, jg_report *report)
{
    long long bytes = 0, silences = 0;
    JG_EACH_ITEM (source, &request->sources, const struct jg_source) {
        struct stat file;
        if (stat(source->path, &file) < 0)
            continue;
        bytes += file.st_size;
        silences += source->has_end ? 0 : (time(NULL) - file.st_mtime) / SILENCE_SECONDS;
    }
    char tag[80];
    snprintf(tag, sizeof tag, "W/\"%zu-%lld-%lld\"",
             JG_ITEM_COUNT(&request->sources, struct jg_source), bytes, silences);
    jg_request_add_header(request, "ETag", tag);
    jg_request_add_header(request, "Cache-Control", "no-store");
    const char *held = jg_request_header(request, "If-None-Match");
    if (held && strcmp(held, tag) == 0)
        request->status = MHD_HTTP_NOT_MODIFIED;
    else
        jg_request_report(request, report);
}

void jg_read_page_data(struct jg_request *request)
{
    report_if_new(request, jg_report_page_data);
}

void jg_read_runs_data(struct jg_request *request)
{
    report_if_new(request, jg_report_runs_data);
}
