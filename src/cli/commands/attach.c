/* `jobgauge attach`: records a process that is already running. */
#include "watcher/attach.h"

#include <limits.h>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/tracking.h"
#include "options/console.h"

static const struct jg_option *const options[] = {JG_TRACKING_OPTIONS, NULL};

static int attach(const struct jg_arguments *arguments)
{
    struct jg_settings settings;
    struct jg_error error;
    if (jg_tracking_settings(arguments, &settings, &error) < 0)
        return jg_complain_of_usage(arguments->command, error.text);
    if (arguments->operand_count != 1)
        return jg_complain_of_usage(arguments->command, "give the id of one process");
    int64_t pid = jg_parse_count(arguments->operands[0]);
    if (pid < 1 || pid > INT_MAX) {
        jg_refuse(&error, "'%.60s' is not a process id, such as `pgrep NAME` prints",
                  arguments->operands[0]);
        return jg_complain_of_usage(arguments->command, error.text);
    }
    return jg_attach((pid_t)pid, &settings, &error) < 0 ? jg_complain("%s", error.text) : 0;
}

const struct jg_command jg_attach_command = {
    .name = "attach",
    .operands = "PID",
    .summary = "Record a process that is already running, and its descendants",
    .details = "Figures count from now until the process ends or you press Ctrl-C, which\n"
               "leaves the process running.\n",
    .options = options,
    .examples = "  jobgauge attach 4242\n"
                "  jobgauge attach -o server.jg \"$(pgrep -o postgres)\"\n",
    .run = attach,
};
