/* One connection to a server, through libcurl, with its token, certificates and time limits. */
#pragma once

#include <curl/curl.h>

#include "options/command.h"
#include "push/stop.h"

struct jg_http {
    CURL *curl;
    CURLM *multi;
    struct curl_slist *headers;
    struct jg_stop *stop; /* borrowed */
    struct jg_buffer token;
    int64_t last_reply_us; /* how long a request may outlast the grace period */
    int64_t not_before_us; /* the server has asked to be left alone until then */

    /* Of the latest reply. The texts are cut at a few KiB. */
    long status;
    struct jg_buffer reply_headers; /* strings */
    struct jg_buffer reply;
    char problem[CURL_ERROR_SIZE];
};

/* The token is read from `token_variable`, as jg_read_token() does. `headers` go with every
 * request, and end with NULL. */
int jg_http_open(struct jg_http *http, const struct jg_arguments *arguments,
                 const char *token_variable, const char *const *headers, struct jg_stop *stop,
                 struct jg_error *error);
/* Returns 0 for a reply of any status, -EAGAIN if another try may get one, or another error. */
int jg_http_send(struct jg_http *http, const char *method, const char *url, const void *body,
                 size_t size, struct jg_error *error);
/* Whether the status of the latest reply asks for another try. */
bool jg_http_may_pass_later(const struct jg_http *http);
/* A header of the latest reply, or "". */
const char *jg_http_header(const struct jg_http *http, const char *name);
void jg_http_close(struct jg_http *http);
