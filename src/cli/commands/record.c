/* How the Python package starts a recorder. It is not for people, so help does not list it. */
#include <limits.h>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/live.h"
#include "cli/tracking.h"
#include "options/console.h"
#include "recorder/detached.h"

static const struct jg_option no_file = {"no-file", 0, NULL, "Store nothing"};
static const struct jg_option stream = {"stream", 0, NULL, "Send every sample"};
static const struct jg_option epilogue = {"epilogue", 0, "WORD",
                                          "Add to a command for when the process dies"};
static const struct jg_option sections = {"sections", 0, NULL, "Measure sections on request"};
static const struct jg_option *const options[] = {JG_TRACKING_OPTIONS, &no_file,  &stream,
                                                  &epilogue,           &sections, NULL};

static int record(const struct jg_arguments *arguments)
{
    static struct jg_settings settings;
    struct jg_error error;
    if (jg_tracking_settings(arguments, &settings, &error) < 0)
        return jg_complain("%s", error.text);
    int64_t pid = arguments->operand_count == 1 ? jg_parse_count(arguments->operands[0]) : 0;
    if (pid < 1 || pid > INT_MAX)
        return jg_complain("a process id must be a whole number from 1");
    settings.quiet = true;
    settings.stores_nothing = jg_arguments_get(arguments, &no_file) != NULL;
    bool serves_sections = jg_arguments_get(arguments, &sections) != NULL;
    settings.without_stacks |= settings.stores_nothing && !serves_sections;
    settings.observer = jg_live_summary(JG_LIVE_JSON);

    JG_AUTO_BUFFER words = {0};
    JG_EACH_GIVEN (given, arguments) {
        if (given->option == &epilogue)
            jg_buffer_add(&words, &given->value, sizeof given->value);
    }
    if (words.size > 0)
        jg_buffer_add(&words, &(char *){NULL}, sizeof(char *));
    struct jg_detached_options detached = {jg_arguments_get(arguments, &stream) != NULL,
                                           words.failed ? NULL : JG_ITEMS(&words, const char *),
                                           serves_sections};
    return jg_record_detached((pid_t)pid, &settings, &detached, &error) < 0
               ? jg_complain("%s", error.text)
               : 0;
}

const struct jg_command jg_record_command = {
    .name = "record",
    .operands = "PID",
    .summary = "Record a process for the program at the other end of standard input",
    .details = "",
    .options = options,
    .examples = "",
    .run = record,
};
