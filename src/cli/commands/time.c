/* `jobgauge time`, or a link named `time`: stands in for GNU time, with the whole tree's figures.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/commands.h"
#include "cli/time/figures.h"
#include "cli/time/request.h"
#include "cli/tracking.h"
#include "options/console.h"

enum {
    EXIT_AFTER_SIGNAL = 128 /* plus its number */
};

static struct jg_settings measuring_settings(void)
{
    struct jg_settings settings = {.stores_nothing = true,
                                   .only_measures = true,
                                   .quiet = true,
                                   .without_stacks = true,
                                   .interval_us = JG_UNKNOWN,
                                   .limits = {JG_UNKNOWN, JG_UNKNOWN},
                                   .gpus = {.list = "none"}};
    jg_alert_settings_init(&settings.alerts);
    for (int rule = 0; rule < JG_RULES; rule++)
        settings.alerts.off[rule] = true;
    return settings;
}

/* Those of `run --quiet`, with what it takes from the environment. */
static int recording_settings(const struct jg_time_request *request, struct jg_settings *settings,
                              struct jg_error *error)
{
    int status =
        jg_tracking_settings(&(struct jg_arguments){.command = &jg_time_command}, settings, error);
    settings->quiet = true;
    settings->output = request->recording;
    settings->overwrite = request->recording != NULL;
    return status;
}

static int open_output(const struct jg_time_request *request)
{
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (request->appends ? O_APPEND : O_TRUNC);
    return jg_fd_above_stdio(open(request->output, flags, 0666));
}

/* In one write, so that commands which append to the same file do not mix their lines. */
static bool write_figures(int fd, const struct jg_time_request *request,
                          const struct jg_timed_run *run)
{
    struct jg_time_figures figures = jg_time_figures_of(request->command, run);
    JG_AUTO_BUFFER text = {0};
    if (request->tells_ending)
        jg_time_add_ending(&text, figures.wait_status);
    jg_time_add_figures(&text, request->format, &figures);
    return !text.failed && jg_write_all(fd, text.data, text.size) == 0;
}

static int refuse(const char *program, const struct jg_error *error)
{
    fprintf(stderr, "%s: %s\n", program, error->text);
    return JG_EXIT_WRAPPER;
}

static int time_command(const char *program, const struct jg_time_request *request)
{
    struct jg_settings settings = measuring_settings();
    struct jg_error error;
    if (request->records && recording_settings(request, &settings, &error) < 0)
        return refuse(program, &error);
    settings.observer = jg_time_observer();

    JG_AUTO_CLOSE file = request->output ? open_output(request) : -1;
    if (request->output && file < 0) {
        fprintf(stderr, "%s: %s: %s\n", program, request->output, strerror(errno));
        return JG_EXIT_WRAPPER;
    }
    struct jg_timed_run run = {0};
    if (jg_run_timed(request->command, &settings, &run, &error) < 0)
        return refuse(program, &error);
    if (run.exec_errno)
        fprintf(stderr, "%s: cannot run %s: %s\n", program, request->command[0],
                strerror(run.exec_errno));
    bool is_written = write_figures(request->output ? file : STDERR_FILENO, request, &run);
    jg_buffer_free(&run.summary);
    /* GNU time fails for a standard error that is closed or full, but not for a full file. */
    if (!is_written && !request->output)
        return JG_EXIT_FAILURE;
    int status = run.reaped.wait_status;
    return WIFSIGNALED(status) ? EXIT_AFTER_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

/* Scripts look for "GNU" here to learn whether they may use -f. */
static int print_version(void)
{
    JG_AUTO_BUFFER text = {0};
    jg_buffer_add_text(&text, "time (jobgauge) " JG_VERSION ", a stand-in for GNU Time\n");
    return jg_print(&text);
}

static int parse_and_run(int count, char **words)
{
    struct jg_time_request request;
    if (!jg_time_request_parse(&request, count, words)) {
        bool is_link = words[0] == program_invocation_name;
        fprintf(stderr, "Try '%s%s --help' for more information.\n", is_link ? "" : "jobgauge ",
                words[0]);
        return JG_EXIT_WRAPPER;
    }
    if (request.wants_help)
        return jg_print_help(&jg_time_command);
    return request.wants_version ? print_version() : time_command(words[0], &request);
}

const struct jg_command jg_time_command = {
    .name = "time",
    .operands = "-- COMMAND...",
    .summary = "Stand in for GNU time, with figures for the whole process tree",
    .details = "The options, output and exit codes are those of GNU time. A link to jobgauge\n"
               "that is named `time` does the same. It keeps no recording unless asked.\n"
               "\n"
               "A format may hold \\t, \\n, \\\\, %% and these:\n"
               "  %e %E   Elapsed time, in seconds and as [h:]m:ss\n"
               "  %U %S   CPU seconds in user mode and in the kernel\n"
               "  %P      Their sum, as a percentage of the elapsed time\n"
               "  %M      Peak memory of all processes together, in KiB\n"
               "  %F %R   Major and minor page faults\n"
               "  %I %O   Blocks of 512 bytes read from and written to storage\n"
               "  %w %c   Voluntary and involuntary context switches\n"
               "  %C %x   The command, and its exit code\n"
               "  %Z      The size of a page, in bytes\n"
               "  %D %K %X %p %t %W %k %r %s   0, since Linux does not count them\n",
    .options = jg_time_options,
    .examples = "  jobgauge time -v python train.py\n"
                "  jobgauge time -a -o times.tsv -f '%e\\t%M\\t%C' make -j8\n"
                "  ln -s \"$(command -v jobgauge)\" ~/.local/bin/time\n",
    .wraps = true,
    .ends_options_early = true,
    .parse_and_run = parse_and_run,
};
