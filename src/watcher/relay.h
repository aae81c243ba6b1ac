/* Passes the watcher's signals on, so that the job gets each as often as it would without us.
 *
 * A signal is held for JG_SIGNAL_SPREAD_US, and dropped if the witnesses show that the job got it
 * from the sender. */
#pragma once

#include "watcher/signal_scope.h"
#include "watcher/witness.h"

struct jg_relay {
    pid_t job;
    bool drops_interrupts; /* SIGINT and SIGQUIT, if they were sent to us alone */
    bool leads_group;      /* without us, the job would lead our process group */
    struct jg_witness witnesses[JG_WITNESSES];
    struct jg_arrivals arrivals;
    int64_t looked_us; /* for signals of our own */
    int64_t asked_us;  /* the witnesses, if we wait for their answers; else 0 */
};

/* See jg_witness_start(). Without a witness every signal that a process sends is passed on. */
void jg_relay_start(struct jg_relay *relay, pid_t job, int signal_fd, char *const *command);
void jg_relay_hold(struct jg_relay *relay, const struct signalfd_siginfo *signal);
/* Call after holding all signals that wait, whenever one or a witness's report comes, and at the
 * time that the next gives. Returns whether none is held any more. */
bool jg_relay_pass_on(struct jg_relay *relay);
int64_t jg_relay_due_us(const struct jg_relay *relay);
bool jg_relay_is_witness(const struct jg_relay *relay, pid_t child);
/* Reaps a child that has ended if it is a witness, and returns whether it was. */
bool jg_relay_reap_witness(struct jg_relay *relay, pid_t child);
/* Kills the witnesses, so that they are gone when the next waits for them. */
void jg_relay_kill_witnesses(struct jg_relay *relay);
void jg_relay_end(struct jg_relay *relay);
