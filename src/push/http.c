#include "push/http.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "options/push.h"
#include "options/token.h"

enum {
    KEPT_BYTES = 8 << 10,
    CONNECT_SECONDS = 5,
    STALLED_SECONDS = 15,
    WAIT_MS = 1000,
    LONGEST_RETRY_AFTER_SECONDS = 3600,
    /* libcurl 7.62 merged these two and moved their names, and we may run on either side of it. */
    WRONG_CERTIFICATE = 51,
    UNKNOWN_AUTHORITY = 60,
};

static size_t take_header(char *line, size_t one, size_t size, void *context)
{
    (void)one;
    struct jg_http *http = context;
    size_t length = size;
    while (length > 0 && (line[length - 1] == '\n' || line[length - 1] == '\r'))
        length--;
    if (http->reply_headers.size + length < KEPT_BYTES)
        jg_buffer_add_string(&http->reply_headers, "%.*s", (int)length, line);
    return size;
}

static size_t take_body(char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    struct jg_http *http = context;
    size_t room = KEPT_BYTES - http->reply.size;
    jg_buffer_add(&http->reply, bytes, size < room ? size : room);
    return size;
}

static bool add_header(struct jg_http *http, const char *line)
{
    struct curl_slist *longer = curl_slist_append(http->headers, line);
    http->headers = longer ? longer : http->headers;
    return longer != NULL;
}

int jg_http_open(struct jg_http *http, const struct jg_arguments *arguments,
                 const char *token_variable, const char *const *headers, struct jg_stop *stop,
                 struct jg_error *error)
{
    *http = (struct jg_http){.stop = stop};
    if (jg_read_token(arguments, token_variable, &http->token, error) < 0)
        return -error->code;
    const char *certificates = jg_arguments_get(arguments, &jg_ca_file_option);
    certificates = certificates ? certificates : getenv("JOBGAUGE_CA_FILE");
    if (certificates && *certificates && access(certificates, R_OK) < 0)
        return jg_fail(error, errno, "cannot read the certificates in %s", certificates);

    JG_AUTO_BUFFER authorization = {0};
    jg_buffer_printf(&authorization, "Authorization: Bearer %s", jg_buffer_text(&http->token));
    bool is_ready = (http->curl = curl_easy_init()) && (http->multi = curl_multi_init()) &&
                    add_header(http, "Expect:") &&
                    (http->token.size == 0 || add_header(http, jg_buffer_text(&authorization)));
    for (; is_ready && *headers; headers++)
        is_ready = add_header(http, *headers);
    if (!is_ready)
        return jg_fail(error, ENOMEM, "cannot start libcurl");

    CURL *curl = http->curl;
    if (certificates && *certificates)
        curl_easy_setopt(curl, CURLOPT_CAINFO, certificates);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, http->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "jobgauge/" JG_VERSION);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->problem);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, http);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, http);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 100L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALLED_SECONDS);
    return 0;
}

static bool is_out_of_time(const struct jg_http *http)
{
    return jg_stop_is_requested(http->stop) &&
           jg_now_us() >= http->stop->deadline_us + http->last_reply_us;
}

/* Not curl_easy_perform(), which would notice a request to stop a second late. */
static CURLcode perform(struct jg_http *http)
{
    CURLcode code = CURLE_OPERATION_TIMEDOUT;
    curl_multi_add_handle(http->multi, http->curl);
    for (int running = 1; running && !is_out_of_time(http);) {
        if (curl_multi_perform(http->multi, &running) != CURLM_OK)
            break;
        struct curl_waitfd stop = {http->stop->fd, CURL_WAIT_POLLIN, 0};
        bool is_stopping = jg_stop_is_requested(http->stop);
        if (running)
            curl_multi_wait(http->multi, &stop, !is_stopping, is_stopping ? 20 : WAIT_MS, NULL);
    }
    const CURLMsg *message = curl_multi_info_read(http->multi, &(int){0});
    if (message)
        code = message->data.result;
    curl_multi_remove_handle(http->multi, http->curl);
    return code;
}

/* A site's proxy would take these for its own. */
static bool is_local(const char *url)
{
    const char *host = strstr(url, "://") + 3;
    bool is_named = jg_text_starts(host, "localhost") && strcspn(host, ":/") == strlen("localhost");
    return is_named || jg_text_starts(host, "127.") || jg_text_starts(host, "[::1]");
}

bool jg_http_may_pass_later(const struct jg_http *http)
{
    return http->status == 408 || http->status == 429 || http->status / 100 == 5;
}

/* A date is held against the server's own clock, which need not agree with ours. */
static void take_retry_after(struct jg_http *http)
{
    const char *retry_after = jg_http_header(http, "Retry-After");
    int64_t seconds = jg_parse_count(retry_after);
    if (!jg_known(seconds)) {
        time_t now = curl_getdate(jg_http_header(http, "Date"), NULL);
        seconds = curl_getdate(retry_after, NULL) - (now < 0 ? time(NULL) : now);
    }
    http->not_before_us =
        jg_now_us() + jg_clamp(seconds, 0, LONGEST_RETRY_AFTER_SECONDS) * JG_SECOND;
}

/* Some servers quote the credential that they refuse, and we quote them. */
static void hide_token(struct jg_http *http)
{
    if (http->token.size == 0 || http->reply.size == 0)
        return;
    for (char *at = http->reply.data; (at = strstr(at, http->token.data)); at += http->token.size)
        memset(at, '*', http->token.size);
}

int jg_http_send(struct jg_http *http, const char *method, const char *url, const void *body,
                 size_t size, struct jg_error *error)
{
    if (jg_stop_is_overdue(http->stop)) {
        jg_refuse(error, "the pusher was stopped before all was sent");
        return -(error->code = EAGAIN);
    }
    jg_buffer_clear(&http->reply_headers);
    jg_buffer_clear(&http->reply);
    http->problem[0] = '\0';
    if (is_local(url))
        curl_easy_setopt(http->curl, CURLOPT_PROXY, "");
    curl_easy_setopt(http->curl, CURLOPT_URL, url);
    curl_easy_setopt(http->curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(http->curl, CURLOPT_POSTFIELDS, size ? body : "");
    curl_easy_setopt(http->curl, CURLOPT_POSTFIELDSIZE, (long)size);
    CURLcode code = perform(http);
    curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &http->status);
    if (code == CURLE_OK) {
        if (jg_http_may_pass_later(http))
            take_retry_after(http);
        hide_token(http);
        return 0;
    }
    bool is_untrusted = (int)code == WRONG_CERTIFICATE || (int)code == UNKNOWN_AUTHORITY;
    jg_refuse(error, "%s%s", http->problem[0] ? http->problem : curl_easy_strerror(code),
              is_untrusted ? "; name a certificate to trust in $JOBGAUGE_CA_FILE" : "");
    if (!is_untrusted && code != CURLE_URL_MALFORMAT && code != CURLE_UNSUPPORTED_PROTOCOL &&
        code != CURLE_SSL_CACERT_BADFILE)
        error->code = EAGAIN;
    return -error->code;
}

const char *jg_http_header(const struct jg_http *http, const char *name)
{
    size_t length = strlen(name);
    JG_EACH_STRING (line, &http->reply_headers) {
        if (strncasecmp(line, name, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " ");
    }
    return "";
}

void jg_http_close(struct jg_http *http)
{
    curl_easy_cleanup(http->curl);
    if (http->multi)
        curl_multi_cleanup(http->multi);
    curl_slist_free_all(http->headers);
    jg_buffer_free(&http->token);
    jg_buffer_free(&http->reply_headers);
    jg_buffer_free(&http->reply);
}
