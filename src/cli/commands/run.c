/* `jobgauge run`: runs a command and records it. */
#include "watcher/run.h"

#include "cli/commands.h"
#include "cli/python.h"
#include "cli/tracking.h"
#include "options/console.h"

static const struct jg_option python = {"python", 0, NULL,
                                        "Record ML frameworks' memory, exceptions and\n"
                                        "crashes in every Python process of the job, and\n"
                                        "the phases of its Trainer or Lightning"};
static const struct jg_option log_to = {"log-to", 0, "TRACKER",
                                        "Also log to the job's run in mlflow, wandb or\n"
                                        "tensorboard:DIR. May be repeated; implies --python"};
static const struct jg_option *const options[] = {JG_TRACKING_OPTIONS, &python, &log_to, NULL};

static int run(const struct jg_arguments *arguments)
{
    struct jg_settings settings;
    struct jg_error error;
    if (jg_tracking_settings(arguments, &settings, &error) < 0)
        return jg_complain_of_usage(arguments->command, error.text);

    JG_AUTO_BUFFER variable = {0};
    JG_AUTO_LOGGING logging = {0};
    bool logs = jg_arguments_get(arguments, &log_to) != NULL;
    if (((logs || jg_arguments_get(arguments, &python)) &&
         jg_python_variable(logs ? "--log-to" : "--python", &variable, &error) < 0) ||
        (logs &&
         jg_python_logging(arguments, &log_to, arguments->operands[0], &logging, &error) < 0)) {
        jg_complain("%s", error.text);
        return JG_EXIT_WRAPPER;
    }
    settings.variable = variable.data;
    settings.logging = logs ? &logging : NULL;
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
