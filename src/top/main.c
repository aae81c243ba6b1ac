/* jobgauge-top: the program that `jobgauge top` becomes. */
#include <limits.h>
#include <poll.h>

#include "base/clock.h"
#include "options/console.h"
#include "options/part.h"
#include "options/top.h"
#include "top/feed.h"
#include "top/pid_recording.h"
#include "top/screen/screen.h"
#include "top/screen/terminal.h"

#define SHORTEST_INTERVAL_US (100 * JG_MILLISECOND)

enum {
    /* Most errors come by then, and are printed without a flash of the screen. */
    FIRST_SNAPSHOT_MS = 150
};

struct request {
    const char *path;
    pid_t pid;
    int64_t interval_us;
};

static int read_request(const struct jg_arguments *arguments, struct request *request,
                        struct jg_error *error)
{
    *request = (struct request){.path = arguments->operands[0], .interval_us = JG_SECOND};
    const char *pid = jg_arguments_get(arguments, &jg_top_pid_option);
    const char *interval = jg_arguments_get(arguments, &jg_top_refresh_option);
    if (arguments->operand_count + (pid != NULL) > 1)
        return jg_refuse(error, "give one file, one folder or --pid");
    int64_t number = pid ? jg_parse_count(pid) : 0;
    if (pid && (number < 1 || number > INT_MAX))
        return jg_refuse(error, "--pid: '%.60s' is not a process id, such as `pgrep NAME` prints",
                         pid);
    request->pid = (pid_t)number;
    struct jg_error cause;
    if (interval && jg_parse_duration(interval, &request->interval_us, &cause) < 0)
        return jg_refuse(error, "--interval: %.400s", cause.text);
    if (request->interval_us < SHORTEST_INTERVAL_US)
        return jg_refuse(error, "--interval must be 0.1 s or more");
    return 0;
}

static int take_snapshot(struct jg_screen *screen, struct jg_error *error)
{
    struct jg_snapshot *snapshot = jg_feed_take();
    if (snapshot && snapshot->kind == JG_SNAPSHOT_FAILED) {
        jg_refuse(error, "%.511s", snapshot->message);
        jg_snapshot_free(snapshot);
        return -error->code;
    }
    if (snapshot)
        jg_screen_show(screen, snapshot);
    return 0;
}

static int handle_events(struct jg_screen *screen, int ready_fd, struct jg_error *error)
{
    for (;;) {
        for (int key; (key = jg_terminal_key()) != JG_NO_KEY;) {
            if (!jg_screen_press(screen, key))
                return 0;
        }
        jg_feed_wish(screen->wish);
        jg_screen_draw(screen);
        if (!jg_terminal_wait(screen->is_paused ? -1 : ready_fd))
            return 0;
        if (!screen->is_paused && take_snapshot(screen, error) < 0)
            return -error->code;
    }
}

static int watch(const char *path, int64_t interval_us, struct jg_error *error)
{
    int ready_fd = jg_feed_start(path, interval_us, error);
    if (ready_fd < 0)
        return ready_fd;
    struct jg_screen screen = {0};
    poll(&(struct pollfd){ready_fd, POLLIN, 0}, 1, FIRST_SNAPSHOT_MS);
    int status = take_snapshot(&screen, error);
    if (status == 0)
        status = jg_terminal_open(error);
    if (status == 0) {
        status = handle_events(&screen, ready_fd, error);
        jg_terminal_close();
    }
    jg_feed_stop();
    jg_screen_free(&screen);
    return status;
}

static int top(const struct jg_arguments *arguments)
{
    struct request request;
    struct jg_error error;
    if (read_request(arguments, &request, &error) < 0)
        return jg_complain_of_usage(arguments->command, error.text);
    struct jg_pid_recording recording = {.file = -1};
    int status = jg_terminal_check(&error);
    if (status == 0 && request.pid)
        status = jg_pid_recording_open(&recording, request.pid, &error);
    if (status == 0)
        status =
            watch(request.pid ? recording.path.data : request.path, request.interval_us, &error);
    jg_pid_recording_close(&recording);
    jg_terminal_pass_on_signal();
    return status < 0 ? jg_complain("%s", error.text) : 0;
}

int main(int count, char **words)
{
    return jg_command_main(&jg_top_command, NULL, count, words, top);
}
