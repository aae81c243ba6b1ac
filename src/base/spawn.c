#include "base/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

static bool is_replaced(const char *variable, const struct jg_buffer *variables)
{
    JG_EACH_STRING (other, variables) {
        if (strncmp(variable, other, strcspn(other, "=") + 1) == 0)
            return true;
    }
    return false;
}

int jg_spawn(const char *const *words, const struct jg_buffer *variables, int output_fd,
             int error_fd)
{
    JG_AUTO_BUFFER environment = {0};
    JG_EACH_STRING (variable, variables)
        jg_buffer_add(&environment, &variable, sizeof variable);
    for (char **variable = environ; *variable; variable++) {
        if (!is_replaced(*variable, variables))
            jg_buffer_add(&environment, variable, sizeof *variable);
    }
    jg_buffer_add(&environment, &(char *){NULL}, sizeof(char *));
    if (environment.failed)
        return -ENOMEM;

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    const int fds[] = {-1, output_fd, error_fd};
    for (int fd = STDERR_FILENO; fd >= 0; fd--) {
        if (fds[fd] >= 0)
            posix_spawn_file_actions_adddup2(&files, fds[fd], fd);
        else
            posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    }
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    pid_t pid;
    int cause = posix_spawnp(&pid, words[0], &files, &attributes, (char *const *)words,
                             JG_ITEMS(&environment, char *));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return cause ? -cause : pid;
}
