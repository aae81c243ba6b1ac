#include "options/part.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/signals.h"
#include "options/console.h"
#include "options/installation.h"

const struct jg_option jg_until_eof_option = {"until-eof", 0, NULL,
                                              "End when the pipe on standard input is closed"};

int jg_part_find(const struct jg_command *command, struct jg_buffer *path, struct jg_error *error)
{
    char folder[PATH_MAX], package[PATH_MAX];
    int status = jg_installation_folder(folder);
    if (status < 0)
        return jg_fail(error, -status, "%s cannot find this command in /proc", command->name);
    JG_AUTO_BUFFER beside = {0};
    jg_buffer_printf(&beside, "%s/jobgauge-%s", folder, command->name);
    /* pip keeps it in the package, where the way to its libraries is known. */
    if (access(jg_buffer_text(&beside), F_OK) < 0 && jg_installation_package(folder, package))
        jg_buffer_printf(path, "%s/_bin/jobgauge-%s", package, command->name);
    else
        jg_buffer_add_text(path, jg_buffer_text(&beside));
    if (access(jg_buffer_text(path), F_OK) == 0)
        return 0;
    return jg_refuse(error,
                     "this jobgauge was built without `%s`: install %s, then install jobgauge "
                     "again (%.200s is missing)",
                     command->name, command->packages, jg_buffer_text(path));
}

int jg_part_become(const struct jg_arguments *arguments)
{
    JG_AUTO_BUFFER path = {0};
    struct jg_error error;
    if (jg_part_find(arguments->command, &path, &error) < 0)
        return jg_complain("%s", error.text);
    arguments->words[0] = path.data;
    execv(jg_buffer_text(&path), arguments->words);
    return jg_complain("cannot start %s: %s", path.data, strerror(errno));
}

int jg_part_open_stop_fd(int hangup_fd)
{
    int fd = epoll_create1(EPOLL_CLOEXEC);
    epoll_ctl(fd, EPOLL_CTL_ADD, jg_stop_signals_open(), &(struct epoll_event){.events = EPOLLIN});
    /* A file or /dev/null cannot be watched, and is at its end. */
    if (hangup_fd >= 0 &&
        epoll_ctl(fd, EPOLL_CTL_ADD, hangup_fd, &(struct epoll_event){.events = EPOLLRDHUP}) < 0)
        raise(SIGTERM);
    return fd;
}
