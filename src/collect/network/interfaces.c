#include "collect/network/interfaces.h"

#include <limits.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/number.h"
#include "base/text.h"

#define WRAP_BYTES (INT64_C(1) << 32)
/* Beyond any real counter's rise, and so low that no sum overflows. */
#define MOST_BYTES (INT64_C(1) << 60)

enum {
    COLUMNS_EACH_WAY = 8,
    MOST_INTERFACES = 4096,
};

enum role {
    NOT_LOOKED_AT,
    LOOPBACK,
    COUNTED,
    LEFT_OUT
};

struct counter {
    int64_t bytes, packets;
};

struct interface {
    char name[IF_NAMESIZE];
    enum role role;
    struct counter received, sent;
};

static struct counter take_counter(const char **at)
{
    int64_t columns[COLUMNS_EACH_WAY];
    for (int i = 0; i < COLUMNS_EACH_WAY; i++)
        columns[i] = jg_or(jg_take_integer(at), 0);
    return (struct counter){columns[0], columns[1]};
}

static bool parse_line(const char *line, struct interface *interface)
{
    line += strspn(line, " ");
    size_t length = strcspn(line, ":/");
    if (line[length] != ':' || length == 0 || length >= sizeof interface->name)
        return false;
    *interface = (struct interface){0};
    memcpy(interface->name, line, length);
    line += length + 1;
    interface->received = take_counter(&line);
    interface->sent = take_counter(&line);
    return true;
}

/* Some drivers count in 32 bits. If the packets fell too, the interface was reset or made anew. */
static int64_t rise(struct counter before, struct counter now)
{
    if (now.bytes >= before.bytes)
        return jg_min(now.bytes - before.bytes, MOST_BYTES);
    bool has_wrapped = before.bytes < WRAP_BYTES && now.packets > before.packets;
    return has_wrapped ? now.bytes + WRAP_BYTES - before.bytes : jg_min(now.bytes, MOST_BYTES);
}

static bool has_entry(const char *folder, const char *name)
{
    JG_AUTO_CLOSE fd = jg_open("%s/%s", folder, name);
    return fd >= 0;
}

static bool is_stacked(const char *path)
{
    JG_AUTO_FOLDER folder = jg_open_folder("%s", path);
    for (const char *name; (name = jg_next_name(folder));) {
        if (jg_text_starts(name, "lower_"))
            return true;
    }
    return false;
}

/* After `unshare --net`, /sys still shows the interfaces of the namespace that mounted it. */
static bool is_stacked_by_driver(const char *name)
{
    struct ethtool_drvinfo info = {.cmd = ETHTOOL_GDRVINFO};
    struct ifreq request = {.ifr_data = (char *)&info};
    jg_text_copy(request.ifr_name, sizeof request.ifr_name, name);
    JG_AUTO_CLOSE fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return ioctl(fd, SIOCETHTOOL, &request) == 0 &&
           (strcmp(info.driver, "bridge") == 0 || strcmp(info.driver, "bonding") == 0 ||
            jg_text_starts(info.driver, "802.1Q"));
}

/* The traffic of a container inside the pod also passes the pod's own interface. */
static bool is_port_of_container(const char *folder)
{
    static const char *const bridges[] = {"/docker", "/br-", "/podman", "/cni"};
    char path[PATH_MAX + sizeof "/master"], master[PATH_MAX] = "";
    snprintf(path, sizeof path, "%s/master", folder);
    const char *name = readlink(path, master, sizeof master - 1) > 0 ? strrchr(master, '/') : NULL;
    for (size_t i = 0; name && i < JG_COUNT(bridges); i++) {
        if (jg_text_starts(name, bridges[i]))
            return true;
    }
    return false;
}

/* A machine's traffic all passes through its hardware. A pod's passes through a veth or the like.
 */
static enum role find_role(const struct jg_interfaces *interfaces, const char *name)
{
    if (strcmp(name, "lo") == 0)
        return LOOPBACK;
    char root[32] = "", folder[PATH_MAX];
    if (interfaces->foreign_pid)
        snprintf(root, sizeof root, "/proc/%d/root", interfaces->foreign_pid);
    snprintf(folder, sizeof folder, "%s%s/sys/class/net/%s", jg_sysroot(), root, name);
    JG_AUTO_BUFFER text = {0};
    const char *at = jg_read_in(&text, folder, "type");
    int64_t type = jg_take_integer(&at);
    /* The port's own counters include IP over InfiniBand. */
    if (type == ARPHRD_INFINIBAND && !interfaces->is_of_pod &&
        has_entry(folder, "device/infiniband"))
        return LEFT_OUT;
    /* On Azure a card's virtual function is part of another interface, which counts it too. */
    if (has_entry(folder, "device"))
        return has_entry(folder, "master/device") ? LEFT_OUT : COUNTED;
    bool is_tunnel = jg_known(type) && type != ARPHRD_ETHER && type != ARPHRD_INFINIBAND;
    if (!interfaces->is_of_pod || is_tunnel || is_port_of_container(folder))
        return LEFT_OUT;
    /* A bridge, a bond or a VXLAN. A VLAN on the machine's card may be all that a pod has. */
    const char *kind = strstr(jg_read_in(&text, folder, "uevent"), "DEVTYPE=");
    bool is_above_others =
        is_stacked(folder) || (kind && !jg_text_starts(kind, "DEVTYPE=vlan")) ||
        (!jg_known(type) && !interfaces->foreign_pid && is_stacked_by_driver(name));
    return is_above_others ? LEFT_OUT : COUNTED;
}

static void add_rise(struct jg_interfaces *interfaces, const struct interface *before,
                     struct interface *now)
{
    int64_t received = rise(before->received, now->received), sent = rise(before->sent, now->sent);
    now->role = before->role;
    if (now->role == NOT_LOOKED_AT && received + sent > 0)
        now->role = find_role(interfaces, now->name);
    struct jg_traffic *total = &interfaces->external;
    if (now->role == LOOPBACK) {
        interfaces->loopback_bytes = jg_min(interfaces->loopback_bytes + received, MOST_BYTES);
    } else if (now->role == COUNTED) {
        total->received_bytes = jg_min(total->received_bytes + received, MOST_BYTES);
        total->sent_bytes = jg_min(total->sent_bytes + sent, MOST_BYTES);
    }
}

/* The order seldom changes, so the search starts after the previous find. */
static const struct interface *find_known(const struct jg_buffer *known, const char *name,
                                          size_t *next)
{
    size_t count = JG_ITEM_COUNT(known, struct interface);
    for (size_t tried = 0; tried < count; tried++) {
        const struct interface *interface = &JG_ITEMS(known, struct interface)[(*next)++ % count];
        if (strcmp(interface->name, name) == 0)
            return interface;
    }
    return NULL;
}

/* A new interface counts from now: it may have been renamed, or moved here with its past. */
void jg_interfaces_read(struct jg_interfaces *interfaces)
{
    if (jg_read_list(interfaces->fd, &interfaces->text) < 0)
        return;
    struct jg_buffer listed = {0};
    size_t next = 0;
    for (char *text = interfaces->text.data, *line;
         JG_ITEM_COUNT(&listed, struct interface) < MOST_INTERFACES &&
         (line = strsep(&text, "\n"));) {
        struct interface now;
        if (!parse_line(line, &now))
            continue;
        const struct interface *before = find_known(&interfaces->known, now.name, &next);
        if (before)
            add_rise(interfaces, before, &now);
        jg_buffer_add(&listed, &now, sizeof now);
    }
    jg_buffer_free(&interfaces->known);
    interfaces->known = listed;
}

static bool is_in_other_namespace(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/ns/net", pid);
    struct stat own, other;
    return stat(path, &other) == 0 && stat("/proc/self/ns/net", &own) == 0 &&
           own.st_ino != other.st_ino;
}

void jg_interfaces_open(struct jg_interfaces *interfaces, pid_t pid)
{
    bool is_foreign = pid && !*jg_sysroot() && is_in_other_namespace(pid);
    *interfaces =
        (struct jg_interfaces){.foreign_pid = is_foreign ? pid : 0,
                               .fd = is_foreign ? jg_open("/proc/%d/net/dev", pid)
                                                : jg_open("%s/proc/self/net/dev", jg_sysroot())};
    if (interfaces->fd < 0)
        return;
    /* Only the machine's own namespace has this setting. */
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/sys/net/core/netdev_max_backlog", jg_sysroot());
    interfaces->is_of_pod = is_foreign || access(path, F_OK) < 0;
    jg_interfaces_read(interfaces);
}

void jg_interfaces_close(struct jg_interfaces *interfaces)
{
    jg_close(&interfaces->fd);
    jg_buffer_free(&interfaces->known);
    jg_buffer_free(&interfaces->text);
}
