#include "serve/access.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "serve/listener.h"

/* In a time that does not tell how much of a guess was right. */
static bool is_token(const char *given, const struct jg_buffer *token)
{
    size_t length = strlen(given);
    volatile unsigned difference = length != token->size;
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(given[i] ^ token->data[i % token->size]);
    return difference == 0;
}

static bool check_token(struct jg_request *request, const struct jg_buffer *token)
{
    static const char scheme[] = "Bearer ";
    const char *given = jg_request_header(request, "Authorization");
    bool is_given = given && strncasecmp(given, scheme, strlen(scheme)) == 0;
    if (is_given && is_token(given + strlen(scheme), token))
        return true;
    jg_request_add_header(request, "WWW-Authenticate", "Bearer");
    return jg_request_refuse(request, MHD_HTTP_UNAUTHORIZED, "%s",
                             is_given ? "the token is wrong"
                                      : "this collector needs its token: set $JOBGAUGE_TOKEN, or "
                                        "send Authorization: Bearer TOKEN");
}

/* Any other name could be a web site's, which its owner has pointed at 127.0.0.1. Any port will do,
 * since a tunnel has its own. */
static bool names_loopback(const char *host)
{
    char name[64];
    bool is_v6 = host[0] == '[';
    snprintf(name, sizeof name, "%.*s", (int)strcspn(host + is_v6, is_v6 ? "]" : ":"),
             host + is_v6);
    struct sockaddr_in v4 = {.sin_family = AF_INET};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6};
    return strcasecmp(name, "localhost") == 0 ||
           (inet_pton(AF_INET, name, &v4.sin_addr) == 1 && jg_is_loopback((void *)&v4)) ||
           (inet_pton(AF_INET6, name, &v6.sin6_addr) == 1 && jg_is_loopback((void *)&v6));
}

static bool comes_from_a_page_elsewhere(const struct jg_request *request, const char *host)
{
    const char *site = jg_request_header(request, "Sec-Fetch-Site");
    const char *origin = jg_request_header(request, "Origin");
    const char *origin_host = origin ? strstr(origin, "://") : NULL;
    return (site && strcmp(site, "none") != 0 && strcmp(site, "same-origin") != 0) ||
           (origin && !(origin_host && host && strcasecmp(origin_host + 3, host) == 0));
}

static bool refuse_stranger(struct jg_request *request, int64_t uid)
{
    char who[64] = "a connection whose user the kernel does not tell";
    if (jg_known(uid))
        snprintf(who, sizeof who, "uid %lld", (long long)uid);
    return jg_request_refuse(request, MHD_HTTP_FORBIDDEN,
                             "without a token this collector answers only its own user, uid %u, "
                             "not %s: to let others in, start it with $JOBGAUGE_TOKEN or "
                             "--token-file, and give them the token",
                             geteuid(), who);
}

bool jg_access_check(struct jg_request *request, const struct jg_buffer *token, int64_t uid)
{
    if (token->size > 0)
        return check_token(request, token);
    if (uid != geteuid())
        return refuse_stranger(request, uid);
    const char *host = jg_request_header(request, "Host");
    if (host && !names_loopback(host))
        return jg_request_refuse(request, MHD_HTTP_FORBIDDEN,
                                 "without a token this collector answers only as localhost or "
                                 "127.0.0.1, not as '%.100s'",
                                 host);
    return !comes_from_a_page_elsewhere(request, host) ||
           jg_request_refuse(request, MHD_HTTP_FORBIDDEN,
                             "this collector does not answer the pages of other sites");
}
