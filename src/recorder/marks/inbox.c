#include "recorder/marks/inbox.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "base/files.h"
#include "base/number.h"
#include "base/sockets.h"

enum {
    MOST_AT_ONCE = 8192,
    LEAST_SOMAXCONN = 128, /* the default before Linux 5.4 */
};

/* A queued client may have a descriptor in flight. Once a user has more of those than a process
 * may have open, the kernel lets that process pass none of its own. */
int jg_inbox_room(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur / 2 < MOST_AT_ONCE ? (int)(files.rlim_cur / 2) : MOST_AT_ONCE - 1;
}

int jg_inbox_listen(const char *address, int room)
{
    if (!address[0])
        return -1;
    struct sockaddr_un name;
    socklen_t length = jg_marks_socket_name(&name, address, "");
    int fd = jg_fd_above_stdio(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (fd >= 0 && (bind(fd, (struct sockaddr *)&name, length) < 0 || listen(fd, room) < 0))
        jg_close(&fd);
    return fd;
}

/* Returns false if the client has sent nothing yet. */
static bool read_client(const struct jg_inbox *inbox, int client,
                        void (*take)(void *context, const struct jg_received_mark *received),
                        void *context)
{
    static struct jg_mark_message message;
    JG_AUTO_CLOSE fd = -1;
    ssize_t got = jg_receive_with_fd(client, &message, sizeof message - 1, &fd);
    if (got < 0)
        return got != -EAGAIN;

    ssize_t size = got - (ssize_t)offsetof(struct jg_mark_message, strings);
    struct ucred peer;
    socklen_t length = sizeof peer;
    if (size < 0 || strncmp(message.address, inbox->address, sizeof message.address) != 0 ||
        getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &length) < 0)
        return true;
    message.strings[size] = '\0';
    take(context, &(struct jg_received_mark){
                      peer.pid, fd, &message, {.data = message.strings, .size = (size_t)size}});
    return true;
}

static void drop_client(struct jg_inbox *inbox, int index)
{
    jg_close(&inbox->clients[index]);
    inbox->client_count--;
    memmove(inbox->clients + index, inbox->clients + index + 1,
            (size_t)(inbox->client_count - index) * sizeof(int));
}

/* A client's connect() wakes us, often on its own core, before it can send. */
static void watch_clients(const struct jg_inbox *inbox)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = inbox->fd};
    for (int i = 0; i < inbox->client_count; i++)
        epoll_ctl(inbox->events, EPOLL_CTL_ADD, inbox->clients[i], &event);
}

bool jg_inbox_read(struct jg_inbox *inbox,
                   void (*take)(void *context, const struct jg_received_mark *received),
                   void *context)
{
    for (inbox->accepted = 0; inbox->accepted < MOST_AT_ONCE; inbox->accepted++) {
        /* The oldest first, so that no end comes before its begin. */
        for (int waiting = 0; waiting < inbox->client_count;) {
            if (read_client(inbox, inbox->clients[waiting], take, context))
                drop_client(inbox, waiting);
            else
                waiting++;
        }
        int client = inbox->fd < 0 ? -1 : accept4(inbox->fd, NULL, NULL, SOCK_CLOEXEC);
        if (client < 0) {
            bool may_wait = inbox->client_count > 0 || errno == EMFILE || errno == ENFILE;
            watch_clients(inbox);
            return may_wait;
        }
        if (inbox->client_count == JG_MOST_CLIENTS) {
            /* Either it has sent its message by now, or that fails and it connects again. */
            shutdown(inbox->clients[0], SHUT_RD);
            read_client(inbox, inbox->clients[0], take, context);
            drop_client(inbox, 0);
        }
        inbox->clients[inbox->client_count++] = client;
    }
    return true;
}

bool jg_inbox_was_full(const struct jg_inbox *inbox)
{
    if (inbox->accepted > inbox->room)
        return true;
    JG_AUTO_BUFFER text = {0};
    if (inbox->accepted <= LEAST_SOMAXCONN ||
        jg_read_path(&text, "/proc/sys/net/core/somaxconn") < 0)
        return false;
    const char *cursor = jg_buffer_text(&text);
    return inbox->accepted > jg_or(jg_take_integer(&cursor), INT64_MAX);
}

void jg_inbox_close(struct jg_inbox *inbox)
{
    while (inbox->client_count > 0)
        drop_client(inbox, 0);
    jg_close(&inbox->fd);
}
