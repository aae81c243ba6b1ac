#include "recorder/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "recorder/link.h"

enum {
    MOST_TOLD = 32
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

static bool job_has_had(const struct signalfd_siginfo *info, pid_t job)
{
    int signal = (int)info->ssi_signo;
    /* From the job it is `kill 0`; but a container's main process says `kill 1` to end itself. */
    if (info->ssi_code != SI_KERNEL)
        return (pid_t)info->ssi_pid == job && getpgid(job) == getpgrp() && getpid() != 1;
    /* A terminal signals the whole foreground group, but on hanging up only the session leader. */
    if (signal == SIGHUP || signal == SIGCONT)
        return getsid(0) != getpid() && getpgid(job) == getpgrp();
    bool from_terminal =
        signal == SIGINT || signal == SIGQUIT || signal == SIGWINCH || is_stop(signal);
    return from_terminal && getpgid(job) == getpgrp();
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

static void tell_recorder(int link, int signal)
{
    char number[16];
    snprintf(number, sizeof number, "%d", signal);
    if (signal != SIGWINCH && signal != SIGCONT && !is_stop(signal))
        jg_link_send_text(link, JG_MESSAGE_SIGNAL, number);
}

void jg_signals_forward(struct jg_signals *signals, pid_t job, int link)
{
    struct signalfd_siginfo info;
    while (read(signals->fd, &info, sizeof info) == sizeof info) {
        int signal = (int)info.ssi_signo;
        /* Our own writes raise SIGPIPE and SIGXFSZ. */
        if (signal == SIGCHLD || (pid_t)info.ssi_pid == getpid())
            continue;
        if (is_stop(signal) || signal == SIGCONT)
            signals->asked_to_stop = is_stop(signal);
        /* So few that they cannot fill the link, which must have room for the end. */
        if (!sigismember(&signals->told, signal) || signal == SIGTERM)
            tell_recorder(signals->told_count++ < MOST_TOLD ? link : -1, signal);
        sigaddset(&signals->told, signal);
        if (job_has_had(&info, job))
            continue;
        if (info.ssi_code == SI_QUEUE)
            sigqueue(job, signal, (union sigval){.sival_int = info.ssi_int});
        else
            kill(job, signal);
    }
    stop_with(signals, job);
}

void jg_signals_die_of(int signal)
{
    /* Unlike a limit on core size, this also holds where cores are piped to a program. */
    prctl(PR_SET_DUMPABLE, 0);
    raise_by_default(signal);
    _exit(128 + signal);
}
