/* Messages between the watcher, which the user starts, and the recorder, which it forks.
 *
 * They are two processes so that nothing the recorder meets, be it a write that never returns or a
 * crash in a vendor's library, can hold up the job's signals or change its exit status. */
#pragma once

#include "collect/reaped.h"

enum jg_message_type {
    /* From the recorder. */
    JG_MESSAGE_READY,         /* the first sample is taken: the job may start */
    JG_MESSAGE_REFUSED,       /* text: why it must not */
    JG_MESSAGE_WARNING,       /* text */
    JG_MESSAGE_UNSAVED,       /* text: why the recording is not being stored */
    JG_MESSAGE_SUMMARY,       /* text */
    JG_MESSAGE_DONE,          /* text: the path of the recording, if all of it is stored */
    JG_MESSAGE_STDERR_CLOSED, /* no process of the job can write to ours any more */
    JG_MESSAGE_OPEN_MEMORY,   /* text: pids, parted by blanks */
    JG_MESSAGE_READ_CALL,     /* text: a pid and a thread's id. The answer goes to its descriptor */
    /* From the watcher. */
    JG_MESSAGE_MEMORY,       /* text: a pid, whose /proc/PID/mem comes with it */
    JG_MESSAGE_SIGNAL,       /* text: the number of a signal that it got */
    JG_MESSAGE_JOBS_SIGNAL,  /* likewise, from a process of the job */
    JG_MESSAGE_SCRIPT_ENDED, /* its parent, a Slurm batch script, has ended */
    JG_MESSAGE_END,
};

struct jg_message {
    enum jg_message_type type;
    int fd; /* that came with it, for the receiver to close; or -1 */
    union {
        char text[8192];
        struct {
            struct jg_end end;
            struct jg_reaped reaped; /* `pid` is 0 if the watcher reaped nothing */
        };
    };
};

/* None of these blocks: a peer that does not read loses messages. */
void jg_message_send_text(int socket_fd, enum jg_message_type type, const char *text);
void jg_message_send_fd(int socket_fd, enum jg_message_type type, const char *text, int fd);
void jg_message_send_end(int socket_fd, const struct jg_end *end, const struct jg_reaped *reaped);

enum jg_receive_result {
    JG_RECEIVED_MESSAGE,
    JG_RECEIVED_NOTHING,
    JG_RECEIVED_END
};
enum jg_receive_result jg_message_receive(int socket_fd, struct jg_message *message);
