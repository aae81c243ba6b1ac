#include "serve/server.h"

#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "recording/shipping.h"
#include "serve/access.h"
#include "serve/dashboard.h"
#include "serve/router.h"
#include "serve/sync.h"

#if MHD_VERSION < 0x00097002
typedef int verdict;
#else
typedef enum MHD_Result verdict;
#endif

enum {
    HEADER_BYTES = 16 << 10, /* for each connection, also its buffer */
    READING_THREADS = 2,
    MOST_READING = 256,
    TOO_LARGE = 413 /* whose name differs between versions */,
    SLOWEST_US_PER_BYTE = 10, /* a large reply may take long, but must move at 100 kB/s */
};

static struct jg_client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void allow_time(const struct jg_server *server, struct jg_client *client)
{
    client->deadline_us = jg_now_us() + 2 * server->idle_us;
}

static void end_request(void *context, struct MHD_Connection *connection, void **unused,
                        enum MHD_RequestTerminationCode why)
{
    (void)unused, (void)why;
    struct jg_server *server = context;
    struct jg_client *client = client_of(connection);
    if (!client || !client->has_request)
        return;
    jg_request_free(&client->request);
    jg_body_free(&server->bodies, &client->body);
    client->has_request = client->is_suspended = false;
    jg_clients_hold_reply(&server->clients, client, 0);
    allow_time(server, client);
}

static void count_connection(void *context, struct MHD_Connection *connection, void **state,
                             enum MHD_ConnectionNotificationCode what)
{
    struct jg_server *server = context;
    struct jg_client *client = *state;
    if (what == MHD_CONNECTION_NOTIFY_STARTED && (*state = client = calloc(1, sizeof *client))) {
        client->fd =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        bool has_token = server->token.size > 0;
        client->uid = has_token ? JG_UNKNOWN : jg_peer_uid(&server->peers, client->fd);
        allow_time(server, client);
        jg_clients_add(&server->clients, client, !has_token && client->uid != geteuid());
    } else if (client) {
        end_request(server, connection, NULL, MHD_REQUEST_TERMINATED_WITH_ERROR);
        jg_clients_remove(&server->clients, client);
        free(client);
        server->has_closed = true;
    }
}

static void refuse_as_busy(struct jg_request *request)
{
    jg_request_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE,
                      "the collector is busy with too many requests: try again");
}

static ssize_t read_streamed_reply(void *context, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct jg_request *request = context;
    int64_t size = request->stream_reply(&request->reply, out, room);
    return size > 0    ? size
           : size == 0 ? MHD_CONTENT_READER_END_OF_STREAM
                       : MHD_CONTENT_READER_END_WITH_ERROR;
}

static struct MHD_Response *make_response(struct jg_request *request)
{
    if (request->file >= 0)
        return MHD_create_response_from_fd64((uint64_t)request->file_size, request->file);
    if (request->stream_reply && request->status == MHD_HTTP_OK)
        return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, HEADER_BYTES,
                                                 read_streamed_reply, request, NULL);
    return MHD_create_response_from_buffer(request->reply.size, request->reply.data,
                                           MHD_RESPMEM_PERSISTENT);
}

static verdict send_reply(struct jg_server *server, struct jg_client *client)
{
    struct jg_request *request = &client->request;
    if (request->reply.failed ||
        !jg_clients_hold_reply(&server->clients, client, (int64_t)request->reply.size))
        refuse_as_busy(request);
    allow_time(server, client);
    client->deadline_us +=
        SLOWEST_US_PER_BYTE * jg_max(request->file_size, (int64_t)request->reply.size);

    struct MHD_Response *response = make_response(request);
    if (!response)
        return MHD_NO;
    request->file = -1;
    MHD_add_response_header(response, "Content-Type", request->content_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (request->status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, "Retry-After", "1");
    if (client->state != JG_CLIENT_ADMITTED)
        MHD_add_response_header(response, "Connection", "close");
    const char *name = NULL;
    JG_EACH_STRING (text, &request->headers) {
        if (name)
            MHD_add_response_header(response, name, text);
        name = name ? NULL : text;
    }
    verdict queued = MHD_queue_response(request->connection, request->status, response);
    MHD_destroy_response(response);
    return queued;
}

/* Returns NULL if the reply is made already. A browser cannot send a token as it opens a page, so
 * the body of its refusal is the dashboard, which holds no job and asks for the token. */
static jg_answer *admit(struct jg_server *server, struct jg_client *client, const char *method,
                        const char *path)
{
    struct jg_request *request = &client->request;
    bool wants_page = jg_dashboard_is_wanted(request, method, path);
    if (!jg_access_check(request, &server->token, client->uid)) {
        if (wants_page && server->token.size > 0 && jg_clients_have_reply_room(&server->clients))
            jg_dashboard_reply(request, true);
    } else if (!jg_clients_admit(&server->clients, client)) {
        jg_request_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE,
                          "the collector is at its --max-connections of %lld",
                          (long long)server->max_connections);
    } else if (wants_page) {
        jg_dashboard_reply(request, false);
    } else {
        return jg_route_find(request, method, path);
    }
    return NULL;
}

/* A body that is refused is still read if it is small, since closing a socket with unread bytes can
 * destroy the reply. */
static verdict begin_request(struct jg_server *server, struct jg_client *client, const char *method,
                             const char *path)
{
    struct jg_request *request = &client->request;
    const char *length = jg_request_header(request, "Content-Length");
    int64_t size = length ? jg_parse_count(length) : 0;
    bool is_chunked = jg_request_header(request, "Transfer-Encoding") != NULL;
    bool is_too_large = size < 0 || size > JG_LARGEST_UPLOAD;
    client->answer = admit(server, client, method, path);
    if (client->answer && is_chunked)
        jg_request_refuse(request, MHD_HTTP_LENGTH_REQUIRED, "a body needs a Content-Length");
    else if (client->answer && is_too_large)
        jg_request_refuse(request, TOO_LARGE, "a request holds %d bytes at most: send it in parts",
                          JG_LARGEST_UPLOAD);
    if (is_chunked || is_too_large || (!client->answer && jg_request_header(request, "Expect"))) {
        client->answer = NULL;
        return send_reply(server, client);
    }
    if (client->answer == jg_answer_upload)
        jg_body_begin(&server->bodies, &client->body, &server->store, client->fd, size);
    return MHD_YES;
}

static void answer(struct jg_server *server, struct jg_client *client)
{
    struct jg_request *request = &client->request;
    if (client->answer != jg_answer_upload) {
        jg_store_refresh(&server->store);
        jg_store_group(&server->store);
    }
    request->is_postponed = false;
    int status = jg_body_read(&server->bodies, &client->body, &request->body);
    if (status < 0)
        jg_request_refuse_for_disk(request, -status);
    else
        client->answer(request);
    jg_buffer_free(&request->body);
    if (request->is_postponed)
        return;
    jg_body_free(&server->bodies, &client->body);
    client->answer = NULL;
}

/* Returns whether the reply must wait. */
static bool hand_over(struct jg_server *server, struct jg_request *request)
{
    if (request->deferred && !request->sync.is_wanted && server->readers.count >= MOST_READING)
        refuse_as_busy(request);
    if (request->is_postponed)
        STAILQ_INSERT_TAIL(&server->postponed, request, queued);
    else if (request->deferred)
        jg_workers_give(request->sync.is_wanted ? &server->syncers : &server->readers, request);
    else
        return false;
    return true;
}

static verdict finish_request(struct jg_server *server, struct jg_client *client)
{
    client->is_suspended = false;
    if (client->answer) {
        answer(server, client);
        client->is_suspended = hand_over(server, &client->request);
    }
    if (!client->is_suspended)
        return send_reply(server, client);
    MHD_suspend_connection(client->request.connection);
    return MHD_YES;
}

/* Called for the headers, for each piece of the body, at its end, and again after deferred work. */
static verdict take_request(void *context, struct MHD_Connection *connection, const char *path,
                            const char *method, const char *version, const char *bytes,
                            size_t *size, void **state)
{
    (void)version;
    struct jg_server *server = context;
    struct jg_client *client = *state = client_of(connection);
    if (!client)
        return MHD_NO;
    if (!client->has_request) {
        client->has_request = true;
        jg_request_init(&client->request, connection, &server->store);
        return begin_request(server, client, method, path);
    }
    if (*size == 0)
        return finish_request(server, client);
    if (client->answer == jg_answer_upload)
        jg_body_add(&server->bodies, &client->body, bytes, *size);
    *size = 0;
    return MHD_YES;
}

int jg_server_start(struct jg_server *server, int listener, struct jg_error *error)
{
    bool has_tls = server->certificate.size > 0;
    if (has_tls && MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
        return jg_refuse(error, "this machine's libmicrohttpd was built without TLS");
    if (server->token.size == 0 && jg_peers_open(&server->peers, listener, error) < 0)
        return -error->code;
    jg_clients_init(&server->clients, server->max_connections);
    STAILQ_INIT(&server->postponed);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, server->max_connections + JG_SPARE_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, (server->idle_us + JG_SECOND - 1) / JG_SECOND, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEADER_BYTES, NULL},
        {has_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, server->certificate.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, server->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    server->daemon =
        MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (has_tls ? MHD_USE_TLS : 0), 0,
                         NULL, NULL, take_request, server, MHD_OPTION_NOTIFY_CONNECTION,
                         count_connection, server, MHD_OPTION_NOTIFY_COMPLETED, end_request, server,
                         MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!server->daemon)
        return jg_refuse(error, "cannot start the collector%s",
                         has_tls ? ": --tls-cert and --tls-key must be a certificate and its own "
                                   "key, in PEM and without a password"
                                 : "");
    int status = jg_workers_start(&server->readers, READING_THREADS, error);
    return status < 0 ? status : jg_workers_start(&server->syncers, JG_SYNC_THREADS, error);
}

static void resume_requests(struct jg_server *server)
{
    struct jg_request *request;
    while ((request = jg_workers_take(&server->readers)))
        MHD_resume_connection(request->connection);
    bool has_synced = false;
    for (; (request = jg_workers_take(&server->syncers)); has_synced = true) {
        jg_sync_end(request);
        MHD_resume_connection(request->connection);
    }
    while (has_synced && (request = STAILQ_FIRST(&server->postponed))) {
        STAILQ_REMOVE_HEAD(&server->postponed, queued);
        MHD_resume_connection(request->connection);
    }
}

void jg_server_run(struct jg_server *server, int stop_fd)
{
    struct pollfd fds[] = {
        {stop_fd, POLLIN, 0},
        {server->readers.done_fd, POLLIN, 0},
        {server->syncers.done_fd, POLLIN, 0},
        {MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0},
    };
    for (int64_t periodic_us = 0; !fds[0].revents;) {
        resume_requests(server);
        server->has_closed = false;
        MHD_run(server->daemon);
        if (jg_now_us() >= periodic_us) {
            jg_clients_drop_overdue(&server->clients, jg_now_us());
            jg_store_refresh(&server->store);
            jg_store_expire(&server->store);
            periodic_us = jg_now_us() + JG_SECOND;
        }
        int64_t wait_ms = jg_max(periodic_us - jg_now_us(), 0) / JG_MILLISECOND + 1;
        MHD_UNSIGNED_LONG_LONG due_ms;
        if (MHD_get_timeout(server->daemon, &due_ms) == MHD_YES && due_ms < (uint64_t)wait_ms)
            wait_ms = (int64_t)due_ms;
        /* At its limit the library stops listening, until the turn after one that made room. */
        poll(fds, JG_COUNT(fds), server->has_closed ? 0 : (int)wait_ms);
    }
}
