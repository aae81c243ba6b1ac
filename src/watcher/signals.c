#include "watcher/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "collect/procfs.h"
#include "recorder/messages.h"

enum {
    MOST_REPORTED = 32,
    MOST_GENERATIONS = 16,
};

int jg_signals_capture(struct jg_signals *signals, struct jg_error *error)
{
    *signals = (struct jg_signals){0};
    void *shared = mmap(NULL, sizeof *signals->continued_us, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    signals->continued_us = shared == MAP_FAILED ? NULL : shared;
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

void jg_signals_release(struct jg_signals *signals)
{
    struct signalfd_siginfo info;
    while (read(signals->fd, &info, sizeof info) == sizeof info)
        continue;
    jg_close(&signals->fd);
    jg_signals_restore(signals);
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

static bool is_from_job(const struct signalfd_siginfo *info)
{
    JG_AUTO_BUFFER text = {0};
    struct jg_stat stat = {.parent = (pid_t)info->ssi_pid};
    for (int i = 0; i < MOST_GENERATIONS && stat.parent > 0; i++) {
        if (jg_read_stat(stat.parent, &stat, &text) < 0)
            return false;
        if (stat.parent == getpid())
            return true;
    }
    return false;
}

/* So few that they cannot fill the socket, which must have room for the end. */
static void report_to_recorder(struct jg_signals *signals, int socket_fd,
                               const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    bool is_new = !sigismember(&signals->reported, signal) || signal == SIGTERM ||
                  (jg_signal_asks_to_end(signal) && signals->reported_count < MOST_REPORTED / 2);
    sigaddset(&signals->reported, signal);
    if (!is_new || signal == SIGWINCH || signal == SIGCONT || is_stop(signal) ||
        signals->reported_count++ >= MOST_REPORTED)
        return;
    char number[16];
    snprintf(number, sizeof number, "%d", signal);
    jg_message_send_text(socket_fd, is_from_job(info) ? JG_MESSAGE_JOBS_SIGNAL : JG_MESSAGE_SIGNAL,
                         number);
}

/* Our own writes raise SIGPIPE and SIGXFSZ. */
static bool is_for_job(const struct signalfd_siginfo *info)
{
    return info->ssi_signo != SIGCHLD && (pid_t)info->ssi_pid != getpid();
}

/* Slurm may signal only the script's shell, which then dies. SIGKILL for the rest follows. */
void jg_signals_watch_script(struct jg_signals *signals)
{
    JG_AUTO_BUFFER text = {0};
    struct jg_stat stat;
    pid_t parent = getppid();
    int wanted = 0;
    if (!getenv("SLURM_JOB_ID") || jg_read_stat(parent, &stat, &text) < 0 ||
        jg_read_stat(stat.parent, &stat, &text) < 0 || strcmp(stat.name, "slurmstepd") != 0)
        return;
    /* Whoever started us may have asked for a signal already. SIGCHLD only wakes us. */
    if (prctl(PR_GET_PDEATHSIG, &wanted) == 0 && wanted == 0 &&
        prctl(PR_SET_PDEATHSIG, SIGCHLD) == 0)
        signals->script = parent;
}

void jg_signals_report_last(struct jg_signals *signals, int socket_fd)
{
    struct signalfd_siginfo info;
    while (read(signals->fd, &info, sizeof info) == sizeof info) {
        if (is_for_job(&info))
            report_to_recorder(signals, socket_fd, &info);
    }
}

void jg_signals_forward(struct jg_signals *signals, int socket_fd)
{
    struct signalfd_siginfo info;
    while (read(signals->fd, &info, sizeof info) == sizeof info) {
        int signal = (int)info.ssi_signo;
        if (!is_for_job(&info))
            continue;
        if (signal == SIGCONT && signals->continued_us)
            *signals->continued_us = jg_now_us();
        if (is_stop(signal) || signal == SIGCONT)
            signals->asked_to_stop = is_stop(signal);
        report_to_recorder(signals, socket_fd, &info);
        jg_relay_hold(&signals->relay, &info);
    }
    if (signals->script && getppid() != signals->script) {
        signals->script = 0;
        jg_message_send_text(socket_fd, JG_MESSAGE_SCRIPT_ENDED, "");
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
