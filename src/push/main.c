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
#include "push/remote/sender.h"
#include "push/round.h"
#include "recording/place.h"
#include "recording/shipping.h"

static int read_errand(const struct jg_arguments *arguments, struct jg_errand *errand,
                       struct jg_buffer *url, struct jg_error *error)
{
    if (!jg_arguments_get(arguments, &jg_to_option) == !errand->remote)
        return jg_refuse(error,
                         "give one destination: --to http://HOST:PORT, or else --remote-write URL");
    if (!errand->remote && jg_arguments_get(arguments, &jg_step_option))
        return jg_refuse(error, "--step goes with --remote-write");
    if (jg_read_url(arguments, errand->remote ? &jg_remote_write_option : &jg_to_option, url,
                    error) < 0)
        return -error->code;
    errand->url = jg_buffer_text(url);
    errand->once = jg_arguments_get(arguments, &jg_once_option) != NULL;
    errand->watches = jg_arguments_get(arguments, &jg_watch_option) != NULL;
    if (errand->once && errand->watches)
        return jg_refuse(error, "give --once or --watch, not both");
    return jg_arguments_read(arguments, &jg_timeout_option, jg_parse_duration, &errand->timeout_us,
                             error);
}

/* A scheduler signals every process of a job, and we must outlast it. Its watcher hangs up our
 * standard error once the recording is complete. */
static int serve_a_watcher(void)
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
    struct jg_errand errand = {
        .remote = jg_arguments_get(arguments, &jg_remote_write_option) ? &remote : NULL,
        .paths = arguments->operand_count ? (const char *const *)arguments->operands : usual,
        .own_id = getenv(JG_PUSH_FOR_VARIABLE),
        .timeout_us = 30 * JG_SECOND};
    JG_AUTO_BUFFER url = {0};
    struct jg_error error;
    if (read_errand(arguments, &errand, &url, &error) < 0)
        return jg_complain_of_usage(arguments->command, error.text);

    int lifeline = jg_arguments_get(arguments, &jg_until_eof_option) ? STDIN_FILENO : -1;
    struct jg_goodbye goodbye = {.fd = errand.own_id ? serve_a_watcher()
                                                     : jg_part_await_goodbye(lifeline)};
    __attribute__((cleanup(jg_http_close))) struct jg_http http;
    static const char *const upload_headers[] = {"Content-Type: " JG_UPLOAD_TYPE, NULL};
    if (jg_http_open(&http, arguments, errand.remote ? JG_REMOTE_WRITE_TOKEN : JG_COLLECTOR_TOKEN,
                     errand.remote ? jg_remote_headers : upload_headers, &goodbye, &error) < 0 ||
        (errand.remote && jg_remote_open(&remote, arguments, errand.url, &http, &error) < 0))
        return jg_complain("%s", error.text);
    return jg_deliver(&errand, &http) ? 0 : JG_EXIT_FAILURE;
}

int main(int count, char **words)
{
    return jg_part_main(&jg_push_command, count, words, push);
}
