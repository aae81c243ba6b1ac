/* `jobgauge run`: runs a command and records it. */
#include "watcher/run.h"

#include <stdlib.h>

#include "cli/commands.h"
#include "cli/tracking.h"
#include "options/console.h"
#include "options/installation.h"

static const struct jg_option python = {"python", 0, NULL,
                                        "Record ML frameworks' memory, exceptions and\n"
                                        "crashes in every Python process of the job"};
static const struct jg_option *const options[] = {JG_TRACKING_OPTIONS, &python, NULL};

/* Appends the PYTHONPATH=... that makes every interpreter of the job import our package. */
static int python_variable(struct jg_buffer *variable, struct jg_error *error)
{
    char folder[PATH_MAX], package[PATH_MAX];
    int status = jg_installation_folder(folder);
    if (status < 0)
        return jg_fail(error, -status, "--python cannot find this command in /proc");
    if (!jg_installation_package(folder, package))
        return jg_refuse(
            error, "--python needs jobgauge's Python package, which is not beside this command: "
                   "install jobgauge with pip, or build it with Python's headers (python3-dev)");
    if (strchr(package, ':'))
        return jg_refuse(
            error, "--python cannot put %.300s on the PYTHONPATH, since it has a colon", package);
    const char *others = getenv("PYTHONPATH");
    jg_buffer_add_string(variable, "PYTHONPATH=%s/_boot%s%s", package, others && *others ? ":" : "",
                         others ? others : "");
    return 0;
}

static int run(const struct jg_arguments *arguments)
{
    struct jg_settings settings;
    struct jg_error error;
    if (jg_tracking_settings(arguments, &settings, &error) < 0)
        return jg_complain_of_usage(arguments->command, error.text);

    JG_AUTO_BUFFER variable = {0};
    if (jg_arguments_get(arguments, &python) && python_variable(&variable, &error) < 0) {
        jg_complain("%s", error.text);
        return JG_EXIT_WRAPPER;
    }
    settings.variable = variable.data;
    int status = jg_run(arguments->operands, &settings, &error);
    if (status >= 0)
        return status;
    if (arguments->operand_count == 0)
        return jg_complain_of_usage(arguments->command, error.text);
    jg_complain("%s", error.text);
    return JG_EXIT_WRAPPER;
}

const struct jg_command jg_run_command = {
    .name = "run",
    .operands = "-- COMMAND...",
    .summary = "Run a command, record what it uses, and print a summary",
    .details = "The command keeps its input, output, signals and exit status; the summary goes\n"
               "to standard error. Exit code 125 means that jobgauge refused to start it, 126\n"
               "that it cannot be executed, and 127 that it was not found.\n",
    .options = options,
    .examples = "  jobgauge run -- python train.py --epochs 3\n"
                "  jobgauge run -o build.jg -i 50ms -- make -j8\n"
                "  srun jobgauge run --on memory-critical=signal:USR1 -- ./simulate\n",
    .wraps = true,
    .ends_options_early = true,
    .run = run,
};
