#include "watcher/witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/sockets.h"
#include "recording/place.h"

/* The witness must match a search if and only if the job does: `pkill -f train.py`, but not
 * `pkill jobgauge`. So its command line becomes its name and the job's words. The old bytes go into
 * `saved`; if there is no memory for them, nothing changes. */
static void set_process_title(char *const *command, struct jg_buffer *saved)
{
    char *const *last = command;
    while (last[1])
        last++;
    char *title = program_invocation_name, *end = *last + strlen(*last);
    size_t room = (size_t)(command[0] - title), length = (size_t)(end - command[0]);
    jg_buffer_add(saved, title, room + length);
    if (saved->failed)
        return;
    size_t name_size = room >= sizeof JG_WITNESS_NAME ? sizeof JG_WITNESS_NAME : 0;
    memcpy(title, JG_WITNESS_NAME, name_size);
    memmove(title + name_size, command[0], length);
    memset(title + name_size + length, 0, room - name_size);
}

/* An answer is a report of signal 0. The watcher knows by itself whom a terminal signals. */
static _Noreturn void report_signals(int socket_fd, int signal_fd, pid_t watcher)
{
    for (;;) {
        poll((struct pollfd[]){{socket_fd, POLLIN, 0}, {signal_fd, POLLIN, 0}}, 2, -1);
        char question;
        ssize_t got = recv(socket_fd, &question, 1, MSG_DONTWAIT);
        if (got == 0 || (got < 0 && errno != EAGAIN))
            _exit(0);
        struct signalfd_siginfo signal;
        while (read(signal_fd, &signal, sizeof signal) == sizeof signal) {
            if (signal.ssi_code != SI_KERNEL && (pid_t)signal.ssi_pid != watcher)
                send(socket_fd, &signal, sizeof signal, MSG_NOSIGNAL);
        }
        if (got > 0)
            send(socket_fd, &(struct signalfd_siginfo){0}, sizeof signal, MSG_NOSIGNAL);
    }
}

void jg_witness_start(struct jg_witness *witness, bool in_own_group, int signal_fd,
                      char *const *command)
{
    *witness = (struct jg_witness){.socket_fd = -1};
    JG_AUTO_CLOSE far_end = -1;
    if (jg_socket_pair(SOCK_SEQPACKET, &witness->socket_fd, &far_end) < 0)
        return;
    /* It is born with its name, by which the recorder knows that it is no part of the job. */
    char own_name[JG_NAME_BYTES] = "";
    prctl(PR_GET_NAME, own_name);
    prctl(PR_SET_NAME, JG_WITNESS_NAME);
    /* And with its title: on a busy machine it may first run long after the job has begun. */
    JG_AUTO_BUFFER own_title = {0};
    set_process_title(command, &own_title);
    pid_t watcher = getpid(), pid = fork();
    if (pid == 0) {
        jg_close_all_but((int[]){far_end, signal_fd}, 2);
        report_signals(far_end, signal_fd, watcher);
    }
    prctl(PR_SET_NAME, own_name);
    if (own_title.size > 0)
        memcpy(program_invocation_name, own_title.data, own_title.size);
    if (pid < 0) {
        jg_close(&witness->socket_fd);
        return;
    }
    witness->pid = pid;
    if (in_own_group)
        setpgid(pid, pid);
}

bool jg_witness_receive(struct jg_witness *witness, struct signalfd_siginfo *signal)
{
    while (witness->socket_fd >= 0) {
        struct iovec body = {signal, sizeof *signal};
        ssize_t got = jg_receive_packet(witness->socket_fd,
                                        &(struct msghdr){.msg_iov = &body, .msg_iovlen = 1});
        if (got == -EAGAIN || got == -EINTR)
            return false;
        if (got <= 0)
            jg_close(&witness->socket_fd);
        else if (signal->ssi_signo == 0)
            witness->answers++;
        else
            return true;
    }
    return false;
}

void jg_witness_ask(struct jg_witness *witness)
{
    if (witness->socket_fd < 0 || witness->pid == 0)
        return;
    /* Whoever stopped all processes may have continued only some. */
    siginfo_t child = {0};
    if (waitid(P_PID, (id_t)witness->pid, &child, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
        child.si_pid != 0)
        kill(witness->pid, SIGCONT);
    witness->questions += send(witness->socket_fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
}

void jg_witness_kill(struct jg_witness *witness)
{
    if (witness->pid != 0)
        kill(witness->pid, SIGKILL);
    jg_close(&witness->socket_fd);
}

void jg_witness_reap(struct jg_witness *witness)
{
    if (witness->pid != 0)
        waitpid(witness->pid, NULL, 0);
    witness->pid = 0;
}
