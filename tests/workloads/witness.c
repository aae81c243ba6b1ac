/* Tells what a process can see of how it was started.
 *   witness state     prints its descriptors, limits, signal state and the like
 *   witness signals   prints "ready", then the number of each signal that it gets, until SIGTERM
 *   witness signals group|session   the same, after it has tried to make one of its own */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void tell_state(void)
{
    for (int fd = 0; fd < 1024; fd++) {
        struct stat file;
        if (fstat(fd, &file) == 0)
            printf("fd %d type %o flags %x tty %d\n", fd, file.st_mode & S_IFMT, fcntl(fd, F_GETFL),
                   isatty(fd));
    }
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        getrlimit((__rlimit_resource_t)resource, &limit);
        printf("limit %d %llu %llu\n", resource, (unsigned long long)limit.rlim_cur,
               (unsigned long long)limit.rlim_max);
    }
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        if (sigaction(signal, NULL, &action) == 0)
            printf("signal %d ignored %d blocked %d\n", signal, action.sa_handler == SIG_IGN,
                   sigismember(&blocked, signal));
    }
    int reaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &reaper);
    printf("umask %o nice %d reaper %d dumpable %d\n", umask(0), getpriority(PRIO_PROCESS, 0),
           reaper, prctl(PR_GET_DUMPABLE));
    printf("foreground %d\n", tcgetpgrp(STDIN_FILENO) == getpgrp());
    for (char **variable = environ; *variable; variable++)
        printf("env %s\n", *variable);
}

static void tell_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    dprintf(STDOUT_FILENO, "ready\n");
    for (int signal = 0; signal != SIGTERM;) {
        signal = sigwaitinfo(&all, NULL);
        if (signal > 0 && signal != SIGTERM)
            dprintf(STDOUT_FILENO, "%d\n", signal);
    }
    /* The kernel delivers lower numbers first. */
    for (int signal; (signal = sigtimedwait(&all, NULL, &(struct timespec){0})) > 0;)
        dprintf(STDOUT_FILENO, "%d\n", signal);
    dprintf(STDOUT_FILENO, "%d\n", SIGTERM);
}

int main(int count, char **words)
{
    if (count > 2)
        (void)(strcmp(words[2], "group") == 0 ? setpgid(0, 0) : setsid());
    (count > 1 && strcmp(words[1], "signals") == 0 ? tell_signals : tell_state)();
    return 0;
}
