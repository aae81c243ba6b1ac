#include "watcher/pusher.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/sockets.h"
#include "base/spawn.h"
#include "recording/shipping.h"

void jg_pusher_start(struct jg_pusher *pusher, const struct jg_plan *plan)
{
    *pusher = (struct jg_pusher){.socket_fd = -1};
    const struct jg_settings *settings = plan->settings;
    if (!settings->push_url)
        return;
    JG_AUTO_CLOSE far_end = -1;
    pusher->pid = jg_socket_pair(SOCK_STREAM, &pusher->socket_fd, &far_end);
    if (pusher->pid == 0) {
        JG_AUTO_BUFFER variables = {0};
        jg_buffer_add_string(&variables, JG_PUSH_FOR_VARIABLE "=%s", plan->start.id);
        pusher->pid = jg_spawn((const char *[]){settings->pusher, "--to", settings->push_url, "--",
                                                jg_buffer_text(&plan->path), NULL},
                               &variables, -1, far_end);
    }
    if (pusher->pid > 0)
        return;
    jg_close(&pusher->socket_fd);
    dprintf(STDERR_FILENO,
            "jobgauge: warning: cannot start the program for --push: %s; the job is not affected\n",
            strerror(-pusher->pid));
}

void jg_pusher_read_messages(struct jg_pusher *pusher, struct jg_buffer *text)
{
    char bytes[4096];
    ssize_t got = recv(pusher->socket_fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (got > 0)
        jg_buffer_add(text, bytes, (size_t)got);
    if (got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR)))
        return;
    /* Only its exit closes the socket. */
    jg_close(&pusher->socket_fd);
    waitpid(pusher->pid, NULL, 0);
}

bool jg_pusher_kill(struct jg_pusher *pusher)
{
    if (pusher->socket_fd < 0)
        return false;
    kill(pusher->pid, SIGKILL);
    jg_close(&pusher->socket_fd);
    return true;
}
