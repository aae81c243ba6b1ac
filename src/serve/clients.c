#include "serve/clients.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#define MOST_REPLY_BYTES (64 * JG_MIB)

enum {
    ALWAYS_HELD_BYTES = 4 << 10,
    STALLED_AFTER_MS = 1000
};

void jg_clients_init(struct jg_clients *clients, int64_t most_admitted)
{
    *clients = (struct jg_clients){.most_admitted = most_admitted};
    for (int i = 0; i < JG_CLIENT_STATES; i++)
        TAILQ_INIT(&clients->lists[i]);
}

void jg_clients_remove(struct jg_clients *clients, struct jg_client *client)
{
    TAILQ_REMOVE(&clients->lists[client->state], client, others);
    clients->counts[client->state]--;
    clients->reply_bytes -= client->reply_bytes;
    client->reply_bytes = 0;
}

static void move(struct jg_clients *clients, struct jg_client *client, enum jg_client_state state)
{
    jg_clients_remove(clients, client);
    client->state = state;
    TAILQ_INSERT_TAIL(&clients->lists[state], client, others);
    clients->counts[state]++;
}

static void drop(struct jg_clients *clients, struct jg_client *client)
{
    shutdown(client->fd, SHUT_RDWR);
    move(clients, client, JG_CLIENT_DROPPED);
}

void jg_clients_add(struct jg_clients *clients, struct jg_client *client, bool is_stranger)
{
    int64_t open = clients->counts[JG_CLIENT_NEW] + clients->counts[JG_CLIENT_ADMITTED] + 1;
    if (open >= clients->most_admitted + JG_SPARE_CONNECTIONS)
        drop(clients, TAILQ_FIRST(&clients->lists[JG_CLIENT_NEW]));
    client->state = JG_CLIENT_NEW;
    if (is_stranger)
        TAILQ_INSERT_HEAD(&clients->lists[JG_CLIENT_NEW], client, others);
    else
        TAILQ_INSERT_TAIL(&clients->lists[JG_CLIENT_NEW], client, others);
    clients->counts[JG_CLIENT_NEW]++;
}

/* The kernel's times are used, since ours would count a pause of our own against the client. */
static bool has_stalled(const struct jg_client *client)
{
    struct tcp_info info;
    socklen_t size = sizeof info;
    return client->has_request && !client->is_suspended &&
           getsockopt(client->fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
           info.tcpi_last_data_recv >= STALLED_AFTER_MS &&
           info.tcpi_last_data_sent >= STALLED_AFTER_MS;
}

bool jg_clients_admit(struct jg_clients *clients, struct jg_client *client)
{
    if (client->state != JG_CLIENT_NEW)
        return client->state == JG_CLIENT_ADMITTED;
    if (clients->counts[JG_CLIENT_ADMITTED] >= clients->most_admitted) {
        struct jg_client *other = TAILQ_FIRST(&clients->lists[JG_CLIENT_ADMITTED]);
        while (other && !has_stalled(other))
            other = TAILQ_NEXT(other, others);
        if (!other)
            return false;
        drop(clients, other);
    }
    move(clients, client, JG_CLIENT_ADMITTED);
    return true;
}

bool jg_clients_have_reply_room(const struct jg_clients *clients)
{
    return clients->reply_bytes <= MOST_REPLY_BYTES;
}

static void drop_readers(struct jg_clients *clients, enum jg_client_state state)
{
    for (struct jg_client *client = TAILQ_FIRST(&clients->lists[state]), *next;
         client && !jg_clients_have_reply_room(clients); client = next) {
        next = TAILQ_NEXT(client, others);
        if (client->reply_bytes > 0 && (state == JG_CLIENT_NEW || has_stalled(client)))
            drop(clients, client);
    }
}

bool jg_clients_hold_reply(struct jg_clients *clients, struct jg_client *client, int64_t bytes)
{
    clients->reply_bytes -= client->reply_bytes;
    client->reply_bytes = 0;
    if (bytes > ALWAYS_HELD_BYTES && client->state == JG_CLIENT_ADMITTED) {
        drop_readers(clients, JG_CLIENT_NEW);
        drop_readers(clients, JG_CLIENT_ADMITTED);
    }
    if (bytes > ALWAYS_HELD_BYTES && !jg_clients_have_reply_room(clients))
        return false;
    clients->reply_bytes += client->reply_bytes = bytes;
    return true;
}

void jg_clients_drop_overdue(struct jg_clients *clients, int64_t now_us)
{
    for (int state = 0; state < JG_CLIENT_DROPPED; state++) {
        for (struct jg_client *client = TAILQ_FIRST(&clients->lists[state]), *next; client;
             client = next) {
            next = TAILQ_NEXT(client, others);
            if (!client->is_suspended && now_us > client->deadline_us)
                drop(clients, client);
        }
    }
}
