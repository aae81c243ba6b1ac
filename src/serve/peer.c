#include "serve/peer.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/number.h"
#include "base/units.h"

enum {
    LOOPBACK_INTERFACE = 1,
    /* The columns of /proc/net/tcp, after the two addresses. */
    UID_COLUMN = 4,
    INODE_COLUMN = 6
};

/* An IPv4 address is kept in its mapped form, since either end may be a socket of either family. */
struct end {
    struct in6_addr address;
    uint16_t port; /* in network order */
};

static bool read_end(int fd, bool is_far, struct end *end)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } name = {.v6 = {0}};
    socklen_t size = sizeof name;
    if ((is_far ? getpeername(fd, &name.any, &size) : getsockname(fd, &name.any, &size)) < 0)
        return false;
    if (name.any.sa_family == AF_INET6)
        *end = (struct end){name.v6.sin6_addr, name.v6.sin6_port};
    else
        *end = (struct end){{.s6_addr32 = {0, 0, htonl(0xffff), name.v4.sin_addr.s_addr}},
                            name.v4.sin_port};
    return true;
}

static int64_t ask_netlink(int netlink, const struct end *own, const struct end *other)
{
    size_t skipped = IN6_IS_ADDR_V4MAPPED(&own->address) ? 12 : 0;
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 wanted;
    } question = {{sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
                  {.sdiag_family = skipped ? AF_INET : AF_INET6,
                   .sdiag_protocol = IPPROTO_TCP,
                   .id = {.idiag_sport = own->port,
                          .idiag_dport = other->port,
                          .idiag_if = LOOPBACK_INTERFACE,
                          .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    memcpy(question.wanted.id.idiag_src, own->address.s6_addr + skipped, 16 - skipped);
    memcpy(question.wanted.id.idiag_dst, other->address.s6_addr + skipped, 16 - skipped);
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg socket;
    } answer;
    /* The kernel has answered by the time that send() returns. */
    if (send(netlink, &question, sizeof question, 0) < 0 ||
        recv(netlink, &answer, sizeof answer, MSG_DONTWAIT) != sizeof answer ||
        answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return JG_UNKNOWN;
    /* A socket that is closed or in TIME_WAIT has no inode, and reads as root's. For one that is
     * gone, the kernel gives any listener on its port. */
    bool is_it = answer.socket.idiag_inode != 0 && answer.socket.id.idiag_dport == other->port;
    return is_it ? (int64_t)answer.socket.idiag_uid : JG_UNKNOWN;
}

static int64_t search_table(bool is_v6, const struct end *own, const struct end *other)
{
    JG_AUTO_BUFFER key = {0};
    jg_buffer_add_text(&key, ": ");
    for (int i = 0; i < 2; i++) {
        const struct end *end = i == 0 ? own : other;
        for (int word = is_v6 ? 0 : 3; word < 4; word++)
            jg_buffer_printf(&key, "%08X", end->address.s6_addr32[word]);
        jg_buffer_printf(&key, ":%04X ", ntohs(end->port));
    }
    JG_AUTO_BUFFER table = {0};
    jg_read_path(&table, "/proc/net/tcp%s", is_v6 ? "6" : "");
    const char *at = key.failed ? NULL : strstr(jg_buffer_text(&table), key.data);
    if (!at)
        return JG_UNKNOWN;
    at += key.size;
    int64_t uid = JG_UNKNOWN;
    for (int column = 0; column < INODE_COLUMN; column++) {
        uid = column == UID_COLUMN ? strtoll(at, NULL, 10) : uid;
        at += strcspn(at, " ");
        at += strspn(at, " ");
    }
    return jg_take_integer(&at) > 0 ? uid : JG_UNKNOWN;
}

static int64_t owner_of(const struct jg_peers *peers, const struct end *own,
                        const struct end *other)
{
    if (peers->netlink >= 0)
        return ask_netlink(peers->netlink, own, other);
    int64_t uid =
        IN6_IS_ADDR_V4MAPPED(&own->address) ? search_table(false, own, other) : JG_UNKNOWN;
    return jg_known(uid) ? uid : search_table(true, own, other);
}

int64_t jg_peer_uid(const struct jg_peers *peers, int connection)
{
    struct end near, far;
    if (!read_end(connection, false, &near) || !read_end(connection, true, &far))
        return JG_UNKNOWN;
    int64_t uid = owner_of(peers, &far, &near);
    /* Had the connection been reset meanwhile, its addresses could be another user's by now. */
    return read_end(connection, true, &far) ? uid : JG_UNKNOWN;
}

/* All the users that a user namespace leaves out read as one uid, usually nobody's. */
static bool looks_like_the_unmapped(void)
{
    JG_AUTO_BUFFER text = {0};
    jg_read_path(&text, "/proc/sys/kernel/overflowuid");
    return jg_parse_count(jg_buffer_text(&text)) == geteuid() &&
           jg_read_path(&text, "/proc/self/uid_map") == 0 &&
           !strstr(jg_buffer_text(&text), " 4294967295\n");
}

int jg_peers_open(struct jg_peers *peers, int listener, struct jg_error *error)
{
    peers->netlink = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    struct end own, none = {0};
    if (read_end(listener, false, &own) && !looks_like_the_unmapped()) {
        if (owner_of(peers, &own, &none) == geteuid())
            return 0;
        jg_close(&peers->netlink);
        if (owner_of(peers, &own, &none) == geteuid())
            return 0;
    }
    return jg_refuse(error, "this kernel does not show which user a connection is from, so the "
                            "collector needs a token: set $JOBGAUGE_TOKEN, or give --token-file");
}
