/* Makes the watcher transparent to signals: the job gets each one once, and whoever started us
 * sees us stop and die as the job does. */
#pragma once

#include <signal.h>

#include "watcher/relay.h"

struct jg_signals {
    int fd; /* readable when a signal waits */
    sigset_t original_mask;
    struct sigaction original_child_action;
    bool asked_to_stop;
    sigset_t reported;
    int reported_count;
    pid_t script;                  /* our parent, if Slurm kills us once it has ended; else 0 */
    _Atomic int64_t *continued_us; /* see struct jg_plan; or NULL */
    struct jg_relay relay;         /* the caller starts and ends it */
};

/* Blocks every signal, so that they come through `fd` instead. */
int jg_signals_capture(struct jg_signals *signals, struct jg_error *error);
/* For the child: puts back the state that we were started with. */
void jg_signals_restore(const struct jg_signals *signals);
/* The same for us, once the job has ended. The signals that still wait were meant for the job. */
void jg_signals_release(struct jg_signals *signals);
/* Has the recorder told if our parent is a Slurm batch script, and ends. */
void jg_signals_watch_script(struct jg_signals *signals);
/* Tells the recorder of those that came as the job ended. */
void jg_signals_report_last(struct jg_signals *signals, int socket_fd);
/* Gives the waiting signals to the relay and tells the recorder. Call it after every wait. */
void jg_signals_forward(struct jg_signals *signals, int socket_fd);
/* Dies of the signal, leaving no core. Where that is impossible, as for PID 1, exits 128 + it. */
_Noreturn void jg_signals_die_by(int signal);
