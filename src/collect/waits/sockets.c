#include "collect/waits/sockets.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

enum {
    STATE_TIME_WAIT = 6,
    STATE_LISTEN = 10,
    REPLY_BYTES = 32 << 10,
    MOST_SOCKETS = 64 << 10,
    MOST_DESCRIPTORS = 16 << 10,
};

static void take_socket(struct jg_map *sockets, struct nlmsghdr *message)
{
    struct inet_diag_msg *head = NLMSG_DATA(message);
    if (message->nlmsg_len < NLMSG_SPACE(sizeof *head) || head->idiag_uid != geteuid() ||
        JG_ITEM_COUNT(&sockets->items, struct jg_socket) >= MOST_SOCKETS)
        return;
    struct jg_socket *socket =
        JG_MAP_GET(sockets, struct jg_socket, &(uint64_t){head->idiag_inode});
    if (!socket)
        return;
    socket->family = head->idiag_family;
    socket->listens = head->idiag_state == STATE_LISTEN;
    socket->port = ntohs(socket->listens ? head->id.idiag_sport : head->id.idiag_dport);
    memcpy(&socket->address, head->id.idiag_dst, sizeof socket->address);
    long left = (long)(message->nlmsg_len - NLMSG_SPACE(sizeof *head));
    for (struct rtattr *part = (struct rtattr *)(head + 1); RTA_OK(part, left);
         part = RTA_NEXT(part, left)) {
        struct tcp_info info = {0};
        if (part->rta_type != INET_DIAG_INFO)
            continue;
        memcpy(&info, RTA_DATA(part),
               RTA_PAYLOAD(part) < sizeof info ? RTA_PAYLOAD(part) : sizeof info);
        socket->received_bytes = (int64_t)(info.tcpi_bytes_received & INT64_MAX / 2);
        socket->sent_bytes = (int64_t)(info.tcpi_bytes_acked & INT64_MAX / 2);
    }
}

static void read_family(struct jg_map *sockets, int fd, uint8_t family, struct jg_buffer *reply)
{
    struct {
        struct nlmsghdr head;
        struct inet_diag_req_v2 body;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
                 {.sdiag_family = family,
                  .sdiag_protocol = IPPROTO_TCP,
                  .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                  .idiag_states = ~(1U << STATE_TIME_WAIT)}};
    if (send(fd, &request, sizeof request, 0) < 0)
        return;
    for (ssize_t left; (left = recv(fd, reply->data, REPLY_BYTES, MSG_DONTWAIT)) > 0;) {
        for (struct nlmsghdr *message = JG_ITEMS(reply, struct nlmsghdr); NLMSG_OK(message, left);
             message = NLMSG_NEXT(message, left)) {
            if (message->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return;
            take_socket(sockets, message);
        }
    }
}

void jg_sockets_read(struct jg_map *sockets)
{
    jg_map_clear(sockets);
    JG_AUTO_BUFFER reply = {0};
    JG_AUTO_CLOSE fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0 || !jg_buffer_reserve(&reply, REPLY_BYTES))
        return;
    read_family(sockets, fd, AF_INET, &reply);
    read_family(sockets, fd, AF_INET6, &reply);
}

void jg_sockets_list_of(struct jg_buffer *inodes, pid_t pid)
{
    JG_AUTO_FOLDER folder = jg_open_folder("/proc/%d/fd", pid);
    const char *name;
    for (int i = 0; i < MOST_DESCRIPTORS && (name = jg_next_name(folder)); i++) {
        char target[32] = "";
        if (readlinkat(dirfd(folder), name, target, sizeof target - 1) < 0 ||
            !jg_text_starts(target, "socket:["))
            continue;
        const char *at = target + strlen("socket:[");
        jg_buffer_add(inodes, &(uint64_t){(uint64_t)jg_take_integer(&at)}, sizeof(uint64_t));
    }
}

struct jg_socket_label jg_format_socket(const struct jg_socket *socket)
{
    struct jg_socket_label label;
    char address[INET6_ADDRSTRLEN] = "";
    bool is_long = socket->family == AF_INET6;
    inet_ntop(socket->family, &socket->address, address, sizeof address);
    if (socket->listens)
        snprintf(label.text, sizeof label.text, "at port %d", socket->port);
    else
        snprintf(label.text, sizeof label.text, "to %s%s%s:%d", is_long ? "[" : "", address,
                 is_long ? "]" : "", socket->port);
    return label;
}
