#include "watcher/attach.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/signals.h"
#include "recorder/attached.h"
#include "watcher/watcher.h"

#define POLL_US (100 * JG_MILLISECOND)

int jg_attach(pid_t pid, const struct jg_settings *settings, struct jg_error *error)
{
    __attribute__((cleanup(jg_plan_free))) struct jg_plan plan;
    jg_plan_init(&plan, settings, "attach");
    struct jg_attached attached;
    int status = jg_attached_open(&attached, pid, &plan, error);
    if (status < 0)
        return status;
    JG_AUTO_CLOSE pidfd = attached.pidfd;
    JG_AUTO_CLOSE stop_fd = jg_stop_signals_open();
    if (stop_fd < 0)
        return jg_fail(error, errno, "cannot listen for signals");
    struct jg_pusher pusher;
    jg_pusher_start(&pusher, &plan);
    struct jg_watcher watcher;
    jg_watcher_start(&watcher, &plan, pusher);
    status = jg_watcher_await_recorder(&watcher, error);
    if (status < 0)
        return status;

    struct jg_end end;
    while (!jg_attached_has_ended(&attached, &end)) {
        struct signalfd_siginfo signal;
        if (read(stop_fd, &signal, sizeof signal) > 0 || watcher.socket_fd < 0) {
            end.detached = 1;
            break;
        }
        jg_watcher_wait(&watcher, (int[JG_WATCHER_FDS]){stop_fd, pidfd, -1},
                        pidfd < 0 ? jg_now_us() + POLL_US : INT64_MAX);
    }
    jg_message_send_end(watcher.socket_fd, &end, &(struct jg_reaped){0});
    jg_watcher_finish(&watcher);
    return watcher.done || watcher.summarised ? 0
                                              : jg_refuse(error, "the recording is not complete");
}
