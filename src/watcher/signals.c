#include "watcher/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "recorder/messages.h"

enum {
    MOST_REPORTED = 32
};

int jg_signals_capture(struct jg_signals *signals, struct jg_error *error)
{
    *signals = (struct jg_signals){0};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &signals->original_mask);
    /* While SIGCHLD is ignored, the kernel throws exit statuses away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals->original_child_action);
    signals->fd = jg_fd_above_stdio(signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK));
    return signals->fd < 0 ? jg_fail(error, errno, "cannot listen for signals") : 0;
}

void jg_signals_restore(const struct jg_signals *signals)
{
    sigaction(SIGCHLD, &signals->original_child_action, NULL);
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}

static bool is_stop(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static void raise_by_default(int signal)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    kill(getpid(), signal);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

static bool holds_the_terminal(pid_t job)
{
    JG_AUTO_CLOSE terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    pid_t foreground = terminal < 0 ? -1 : tcgetpgrp(terminal);
    return foreground > 0 && (foreground == getpgrp() || foreground == getpgid(job));
}

/* A shell takes the terminal back only when its own child stops. If someone stopped the job alone
 * they will continue it alone, so then we must stay awake. */
static void stop_with(struct jg_signals *signals, pid_t job)
{
    siginfo_t child = {0};
    if (waitid(P_PID, (id_t)job, &child, WSTOPPED | WNOHANG | WNOWAIT) < 0 || child.si_pid == 0)
        return;
    if (!signals->asked_to_stop && !(is_stop(child.si_status) && holds_the_terminal(job)))
        return;
    sigset_t waiting;
    sigpending(&waiting);
    signals->asked_to_stop = false;
    if (!sigismember(&waiting, SIGCONT))
        raise_by_default(is_stop(child.si_status) ? child.si_status : SIGTSTP);
}

/* So few that they cannot fill the socket, which must have room for the end. */
static void report_to_recorder(struct jg_signals *signals, int socket_fd, int signal)
{
    bool is_new = !sigismember(&signals->reported, signal) || signal == SIGTERM;
    sigaddset(&signals->reported, signal);
    if (!is_new || signal == SIGWINCH || signal == SIGCONT || is_stop(signal) ||
        signals->reported_count++ >= MOST_REPORTED)
        return;
    char number[16];
    snprintf(number, sizeof number, "%d", signal);
    jg_message_send_text(socket_fd, JG_MESSAGE_SIGNAL, number);
}

void jg_signals_forward(struct jg_signals *signals, int socket_fd)
{
    struct signalfd_siginfo info;
    while (read(signals->fd, &info, sizeof info) == sizeof info) {
        int signal = (int)info.ssi_signo;
        /* Our own writes raise SIGPIPE and SIGXFSZ. */
        if (signal == SIGCHLD || (pid_t)info.ssi_pid == getpid())
            continue;
        if (is_stop(signal) || signal == SIGCONT)
            signals->asked_to_stop = is_stop(signal);
        report_to_recorder(signals, socket_fd, signal);
        jg_relay_hold(&signals->relay, &info);
    }
    if (jg_relay_pass_on(&signals->relay))
        stop_with(signals, signals->relay.job);
}

void jg_signals_die_by(int signal)
{
    /* Unlike a limit on core size, this also holds where cores are piped to a program. */
    prctl(PR_SET_DUMPABLE, 0);
    raise_by_default(signal);
    _exit(128 + signal);
}
