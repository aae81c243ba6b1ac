/* `jobgauge log`: sends a recorded job to an experiment tracker, through the Python package. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/python.h"
#include "cli/reading.h"
#include "options/console.h"
#include "watcher/logger.h"

static const struct jg_option to = {"to", 0, "TRACKER",
                                    "mlflow, wandb or tensorboard:DIR. It is required,\n"
                                    "and may be repeated"};
static const struct jg_option run_id = {"run-id", 0, "ID",
                                        "The tracker's run. By default the one that the job\n"
                                        "logged to, or else a new one"};
static const struct jg_option *const options[] = {&to, &run_id, NULL};

static int log_job(const struct jg_arguments *arguments)
{
    if (!jg_arguments_get(arguments, &to))
        return jg_complain_of_usage(arguments->command,
                                    "name a tracker: --to mlflow, wandb or tensorboard:DIR");
    JG_AUTO_CATALOG catalog = {0};
    JG_AUTO_LOGGING logging = {0};
    struct jg_error error;
    if (jg_reading_find(&catalog, arguments, JG_LATEST_JOB, &error) < 0 ||
        jg_python_logging(arguments, &to, NULL, &logging, &error) < 0)
        return jg_complain("%s", error.text);
    size_t count;
    jg_catalog_job(&catalog, 0, &count);
    if (count < jg_catalog_count(&catalog))
        return jg_complain("these recordings are of several jobs: send one job at a time");
    if (jg_arguments_get(arguments, &run_id))
        jg_buffer_add_string(&logging.words, "--run-id=%s", jg_arguments_get(arguments, &run_id));
    jg_buffer_add_string(&logging.words, "--");
    for (size_t i = 0; i < count; i++)
        jg_buffer_add_string(&logging.words, "%s", jg_catalog_path(&catalog, i));
    jg_logger_become(&logging, &error);
    return jg_complain("%s", error.text);
}

const struct jg_command jg_log_command = {
    .name = "log",
    .operands = "[PATH...]",
    .summary = "Send a recorded job to MLflow, TensorBoard or Weights & Biases",
    .details = "The run gets the job's series, peaks, outcome, findings, advice and page. It\n"
               "needs a python3 with the tracker's library, and goes by that library's own\n"
               "variables, such as $MLFLOW_TRACKING_URI. A folder stands for its latest job.\n"
               "The default is $JOBGAUGE_DIR, or ./jobgauge-runs.\n",
    .options = options,
    .examples = "  jobgauge log --to mlflow\n"
                "  jobgauge log --to tensorboard:runs/first job.jg\n"
                "  jobgauge log --to wandb --run-id team/project/3xk1v9qa job.jg\n",
    .run = log_job,
};
