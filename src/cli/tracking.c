#include "cli/tracking.h"

#include <stdlib.h>

#include "cli/live.h"
#include "options/part.h"
#include "options/push.h"
#include "options/token.h"

const struct jg_option jg_output_option = {"output", 'o', "FILE",
                                           "Record to FILE, not to a new file in\n"
                                           "$JOBGAUGE_DIR or ./jobgauge-runs"};
const struct jg_option jg_overwrite_option = {"overwrite", 0, NULL, "Replace FILE if it exists"};
const struct jg_option jg_name_option = {"name", 0, "NAME",
                                         "Name the run, so that `list` groups it with its\n"
                                         "like. By default $JOBGAUGE_NAME"};
const struct jg_option jg_label_option = {"label", 0, "KEY=VALUE",
                                          "Add a column for `list` to show: lr=0.01. May be\n"
                                          "repeated, and adds to $JOBGAUGE_LABELS"};
const struct jg_option jg_interval_option = {"interval", 'i', "SECONDS",
                                             "Time between samples, from 0.01: 0.5, 50ms, 2m.\n"
                                             "By default 0.1, rising to 1 in a long job"};
const struct jg_option jg_quiet_option = {"quiet", 'q', NULL, "Print no summary and no alerts"};
const struct jg_option jg_on_option = {"on", 0, "ALERT=ACTION",
                                       "Act on an alert: signal:USR1, exec:COMMAND or stop.\n"
                                       "The alerts are memory-warning, memory-critical,\n"
                                       "memory-forecast, memory-jump, memory-growth,\n"
                                       "fragmentation, thrashing, cpu-throttled, time-limit,\n"
                                       "gpu-idle, stalled and disk-full"};
const struct jg_option jg_threshold_option = {"threshold", 0, "ALERT=VALUE",
                                              "Set an alert's threshold, or turn it off:\n"
                                              "memory-warning=70%, time-limit=10m"};
const struct jg_option jg_push_option = {"push", 0, "URL",
                                         "Send the recording to `jobgauge serve` as it grows.\n"
                                         "Its token is $JOBGAUGE_TOKEN or $JOBGAUGE_TOKEN_FILE"};

const struct jg_option jg_no_stacks_option = {"no-stacks", 0, NULL,
                                              "Do not read the stacks of Python processes"};

static int read_push(const struct jg_arguments *arguments, struct jg_settings *settings,
                     struct jg_error *error)
{
    if (!jg_arguments_get(arguments, &jg_push_option))
        return 0;
    static struct jg_buffer url, program;
    JG_AUTO_BUFFER token = {0};
    if (jg_read_url(arguments, &jg_push_option, &url, error) < 0 ||
        jg_read_token(arguments, JG_COLLECTOR_TOKEN, &token, error) < 0 ||
        jg_part_find(&jg_push_command, &program, error) < 0)
        return -error->code;
    settings->push_url = url.data;
    settings->pusher = program.data;
    return 0;
}

static int read_labels(const struct jg_arguments *arguments, struct jg_settings *settings,
                       struct jg_error *error)
{
    static struct jg_labels labels;
    struct jg_error cause;
    const char *flag = jg_arguments_get(arguments, &jg_name_option);
    const char *name = flag ? flag : getenv("JOBGAUGE_NAME"), *list = getenv("JOBGAUGE_LABELS");
    if (name && jg_labels_set_name(&labels, name, &cause) < 0)
        return jg_refuse(error, "%s: %.400s", flag ? "--name" : "$JOBGAUGE_NAME", cause.text);
    if (list && jg_labels_add_list(&labels, list, &cause) < 0)
        return jg_refuse(error, "$JOBGAUGE_LABELS: %.400s", cause.text);
    JG_EACH_GIVEN (given, arguments) {
        if (given->option == &jg_label_option && jg_labels_add(&labels, given->value, &cause) < 0)
            return jg_refuse(error, "--label: %.400s", cause.text);
    }
    settings->labels = &labels;
    return 0;
}

static int read_alerts(const struct jg_arguments *arguments, struct jg_alert_settings *alerts,
                       struct jg_error *error)
{
    jg_alert_settings_init(alerts);
    struct jg_error cause;
    JG_EACH_GIVEN (given, arguments) {
        if ((given->option == &jg_on_option &&
             jg_alert_settings_add_action(alerts, given->value, &cause) < 0) ||
            (given->option == &jg_threshold_option &&
             jg_alert_settings_set(alerts, given->value, &cause) < 0))
            return jg_refuse(error, "--%s: %.400s", given->option->name, cause.text);
    }
    for (int i = 0; i < alerts->action_count; i++) {
        if (alerts->off[alerts->actions[i].rule])
            return jg_refuse(error, "--on %s can never act, since --threshold turns it off",
                             jg_rules[alerts->actions[i].rule].name);
    }
    return 0;
}

int jg_tracking_settings(const struct jg_arguments *arguments, struct jg_settings *settings,
                         struct jg_error *error)
{
    *settings = (struct jg_settings){
        .output = jg_arguments_get(arguments, &jg_output_option),
        .overwrite = jg_arguments_get(arguments, &jg_overwrite_option) != NULL,
        .quiet = jg_arguments_get(arguments, &jg_quiet_option) != NULL,
        .without_stacks = jg_arguments_get(arguments, &jg_no_stacks_option) != NULL,
        .interval_us = JG_UNKNOWN};
    if (settings->output && (!*settings->output || strcmp(settings->output, "-") == 0))
        return jg_refuse(error, "--output needs the name of a file, such as job.jg");
    if (jg_read_interval(arguments, &jg_interval_option, &settings->interval_us, error) < 0 ||
        jg_read_given_limits(arguments, &settings->limits, error) < 0 ||
        read_labels(arguments, settings, error) < 0 ||
        read_alerts(arguments, &settings->alerts, error) < 0 ||
        read_push(arguments, settings, error) < 0 ||
        jg_read_gpu_options(arguments, &settings->gpus, error) < 0)
        return -error->code;
    settings->observer = jg_live_summary(settings->quiet ? JG_LIVE_SILENT : JG_LIVE_TEXT);
    return 0;
}
