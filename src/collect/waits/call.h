/* The system call in which a thread sleeps, and what it waits for there. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "recording/waits.h"

/* Zeroed, the thread is in none that we know. */
struct jg_call {
    const char *name; /* static */
    enum jg_wait_kind wait;
    bool is_timed;   /* it may end though nothing has happened */
    bool is_reading; /* from a descriptor */
    enum jg_call_object {
        JG_ON_NOTHING,
        JG_ON_DESCRIPTOR, /* the first argument */
        JG_ON_POLL_LIST,  /* the first two */
        JG_ON_SELECT_SET,
        JG_ON_PATH,
        JG_ON_SECOND_PATH,
    } object;
    uint64_t arguments[6];
    uint64_t stack_pointer, program_counter; /* 0 if unknown */
};

/* Takes the text of /proc/PID/syscall. */
struct jg_call jg_call_parse(const char *text);
/* Takes that of /proc/PID/wchan, which tells less, but which the kernel shows more readily. */
struct jg_call jg_call_of_wait_channel(const char *text);

struct jg_call_target {
    char text[256]; /* as the process names it, such as "/tmp/in" or "socket:[4121]"; or empty */
    ino_t inode;    /* of a pipe or a socket */
};

/* Finds what a call is on, and from that what it waits for. `memory_fd` may be negative. */
struct jg_call_target jg_call_find_target(struct jg_call *call, pid_t pid, pid_t thread,
                                          int memory_fd);
/* Appends, for example, "read on the FIFO /tmp/in". `peer` is a socket's other end, or empty. */
void jg_call_describe(struct jg_buffer *out, const struct jg_call *call,
                      const struct jg_call_target *target, const char *peer);
