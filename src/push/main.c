/* jobgauge-push, which `jobgauge push` becomes and `jobgauge run --push` starts. */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "options/console.h"
#include "options/part.h"
#include "options/push.h"
#include "options/token.h"
#include "push/follow.h"
#include "push/remote/sender.h"
#include "recording/place.h"
#include "recording/shipping.h"

static int read_task(const struct jg_arguments *arguments, struct jg_push_task *task,
                     struct jg_buffer *url, struct jg_error *error)
{
    if (!jg_arguments_get(arguments, &jg_to_option) == !task->remote)
        return jg_refuse(error,
                         "give one destination: --to http://HOST:PORT, or else --remote-write URL");
    if (!task->remote && jg_arguments_get(arguments, &jg_step_option))
        return jg_refuse(error, "--step goes with --remote-write");
    if (jg_read_url(arguments, task->remote ? &jg_remote_write_option : &jg_to_option, url, error) <
        0)
        return -error->code;
    task->url = jg_buffer_text(url);
    task->once = jg_arguments_get(arguments, &jg_once_option) != NULL;
    task->watches = jg_arguments_get(arguments, &jg_watch_option) != NULL;
    if (task->once && task->watches)
        return jg_refuse(error, "give --once or --watch, not both");
    return jg_arguments_read(arguments, &jg_timeout_option, jg_parse_duration, &task->timeout_us,
                             error);
}

/* A scheduler signals every process of a job, and we must outlast it. Its watcher hangs up our
 * standard error once the recording is complete. */
static int prepare_for_watcher(void)
{
    prctl(PR_SET_NAME, JG_RECORDER_NAME);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    jg_close_all_but((int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, 3);
    return STDERR_FILENO;
}

static int push(const struct jg_arguments *arguments)
{
    const char *usual[] = {jg_default_folder(), NULL};
    __attribute__((cleanup(jg_remote_close))) struct jg_remote remote = {0};
    struct jg_push_task task = {
        .remote = jg_arguments_get(arguments, &jg_remote_write_option) ? &remote : NULL,
        .paths = arguments->operand_count ? (const char *const *)arguments->operands : usual,
        .own_id = getenv(JG_PUSH_FOR_VARIABLE),
        .timeout_us = 30 * JG_SECOND};
    JG_AUTO_BUFFER url = {0};
    struct jg_error error;
    if (read_task(arguments, &task, &url, &error) < 0)
        return jg_complain_of_usage(arguments->command, error.text);

    int hangup_fd = jg_arguments_get(arguments, &jg_until_eof_option) ? STDIN_FILENO : -1;
    struct jg_stop stop = {.fd = task.own_id ? prepare_for_watcher()
                                             : jg_part_open_stop_fd(hangup_fd)};
    __attribute__((cleanup(jg_http_close))) struct jg_http http;
    static const char *const upload_headers[] = {"Content-Type: " JG_UPLOAD_TYPE, NULL};
    if (jg_http_open(&http, arguments, task.remote ? JG_REMOTE_WRITE_TOKEN : JG_COLLECTOR_TOKEN,
                     task.remote ? jg_remote_headers : upload_headers, &stop, &error) < 0 ||
        (task.remote && jg_remote_open(&remote, arguments, task.url, &http, &error) < 0))
        return jg_complain("%s", error.text);
    return jg_follow_recordings(&task, &http) ? 0 : JG_EXIT_FAILURE;
}

int main(int count, char **words)
{
    return jg_command_main(&jg_push_command, NULL, count, words, push);
}
