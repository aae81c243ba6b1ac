#include "serve/listener.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>

#include "base/files.h"
#include "base/number.h"
#include "base/units.h"

#define USUAL_PORT "9747"

struct endpoint {
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];
};

bool jg_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6) {
        const struct in6_addr *v6 = &((const struct sockaddr_in6 *)address)->sin6_addr;
        return IN6_IS_ADDR_LOOPBACK(v6) ||
               (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
    }
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static bool split(const char *wanted, struct endpoint *endpoint)
{
    wanted += strspn(wanted, " \t");
    if (!*wanted)
        return false;
    bool is_bracketed = wanted[0] == '[';
    const char *host = wanted + is_bracketed;
    size_t length = strcspn(host, is_bracketed ? "]" : ": \t\r\n");
    const char *rest = host + length + (host[length] == ']');
    const char *port = *rest == ':' ? rest + 1 : rest[strspn(rest, " \t\r\n")] ? "" : USUAL_PORT;
    if (jg_known(jg_parse_count(wanted))) {
        port = wanted;
        length = strlen(host = "127.0.0.1");
    } else if (length == 0) {
        length = strlen(host = "0.0.0.0");
    }
    int64_t number = jg_parse_count(port);
    if (number < 0 || number > UINT16_MAX || length >= sizeof endpoint->host)
        return false;
    snprintf(endpoint->host, sizeof endpoint->host, "%.*s", (int)length, host);
    snprintf(endpoint->port, sizeof endpoint->port, "%d", (int)number);
    return true;
}

static int open_socket(const struct addrinfo *place, struct jg_buffer *address)
{
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    /* So that a restart need not wait for the old connections to time out. */
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    struct sockaddr_storage got;
    socklen_t size = sizeof got;
    struct endpoint endpoint;
    if (bind(fd, place->ai_addr, place->ai_addrlen) < 0 || listen(fd, INT16_MAX) < 0 ||
        getsockname(fd, (struct sockaddr *)&got, &size) < 0 ||
        getnameinfo((struct sockaddr *)&got, size, endpoint.host, sizeof endpoint.host,
                    endpoint.port, sizeof endpoint.port, NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        jg_close(&fd);
        return -errno;
    }
    bool is_v6 = place->ai_family == AF_INET6;
    jg_buffer_printf(address, "%s%s%s:%s", is_v6 ? "[" : "", endpoint.host, is_v6 ? "]" : "",
                     endpoint.port);
    return fd;
}

int jg_listen(const char *wanted, bool has_token, struct jg_buffer *address, struct jg_error *error)
{
    struct endpoint endpoint;
    if (!split(wanted, &endpoint))
        return jg_refuse(error,
                         "--listen: '%.100s' is not HOST:PORT, such as 127.0.0.1:" USUAL_PORT
                         " or [::1]:" USUAL_PORT,
                         wanted);
    struct addrinfo *places;
    int status = getaddrinfo(endpoint.host, endpoint.port,
                             &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places);
    if (status != 0 || !places)
        return jg_refuse(error, "--listen: cannot find the host '%.100s': %s", endpoint.host,
                         gai_strerror(status));
    /* IPv4 if the name has both, since every client can use that. */
    const struct addrinfo *place = places;
    while (place && place->ai_family != AF_INET)
        place = place->ai_next;
    place = place ? place : places;

    int fd;
    if (!has_token && !jg_is_loopback(place->ai_addr))
        fd = jg_refuse(
            error,
            "others can reach %.100s, so the collector needs a token: set $JOBGAUGE_TOKEN, or give "
            "--token-file",
            endpoint.host);
    else if ((fd = open_socket(place, address)) < 0)
        jg_fail(error, -fd, "cannot listen on %.100s port %s", endpoint.host, endpoint.port);
    freeaddrinfo(places);
    return fd;
}
