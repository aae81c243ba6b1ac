/* The traffic of a network namespace, from /proc/net/dev. Each byte is counted once, however many
 * bonds, bridges, VLANs and veths it passes through. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

struct jg_traffic {
    int64_t received_bytes, sent_bytes;
};

struct jg_interfaces {
    bool is_of_pod;             /* the namespace is not the machine's own */
    struct jg_traffic external; /* since they were opened */
    int64_t loopback_bytes;

    int fd;
    pid_t foreign_pid;      /* a process in the namespace, if we are not */
    struct jg_buffer known; /* in the order of the file */
    struct jg_buffer text;
};

/* Of our own namespace, or unless `pid` is 0 of that process's. Without it `fd` is negative. */
void jg_interfaces_open(struct jg_interfaces *interfaces, pid_t pid);
void jg_interfaces_read(struct jg_interfaces *interfaces);
void jg_interfaces_close(struct jg_interfaces *interfaces);
