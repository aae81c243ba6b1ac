/* A witness is a small process that tells the watcher of each signal that it gets.
 *
 * A signal does not say whether it was sent to one process or to many. But whoever signals a
 * process group, a cgroup, a tree or all that match a command line hits the witness too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/signalfd.h>
#include <sys/types.h>

struct jg_witness {
    pid_t pid;     /* 0 if there is none, or once it is reaped */
    int socket_fd; /* readable when it has a report; -1 once it has gone */
    int64_t questions, answers;
};

/* Forks one, in our process group or in a new one. All signals must be blocked, and come through
 * `signal_fd`. `command` is the job's, within our own arguments. If it fails, there is none. */
void jg_witness_start(struct jg_witness *witness, bool in_own_group, int signal_fd,
                      char *const *command);
/* Takes its next report of a signal. Returns false if there is none. */
bool jg_witness_receive(struct jg_witness *witness, struct signalfd_siginfo *signal);
/* Asks it to catch up. Once it has answered, all signals until now have been received. */
void jg_witness_ask(struct jg_witness *witness);
/* Kills it. The second call waits for its end. */
void jg_witness_kill(struct jg_witness *witness);
void jg_witness_reap(struct jg_witness *witness);
