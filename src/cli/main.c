/* The jobgauge command: finds the subcommand and runs it. */
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "options/console.h"
#include "options/help.h"

static int refuse_unknown(const char *name)
{
    struct jg_nearest nearest = {.typed = name};
    for (size_t i = 0; jg_commands[i]; i++) {
        if (!jg_commands[i]->is_hidden)
            jg_nearest_offer(&nearest, jg_commands[i]->name);
    }
    if (jg_nearest_is_close(&nearest))
        jg_complain("there is no command '%.60s': did you mean '%s'?", name, nearest.best);
    else
        jg_complain("there is no command '%.60s': track a job with `jobgauge run -- COMMAND`, or "
                    "see `jobgauge --help`",
                    name);
    return JG_EXIT_USAGE;
}

static int run(const struct jg_command *command, int count, char **words, bool only_help)
{
    __attribute__((cleanup(jg_arguments_free))) struct jg_arguments arguments;
    struct jg_error error;
    if (jg_arguments_parse(&arguments, command, count, words, &error) < 0)
        return jg_complain_of_usage(command, error.text);
    if (!arguments.wants_help && !only_help)
        return command->run(&arguments);
    JG_AUTO_BUFFER help = {0};
    jg_help_command(&help, command);
    return jg_print(&help);
}

int main(int count, char **words)
{
    JG_AUTO_BUFFER text = {0};
    if (count < 2) {
        jg_help_overview(&text, jg_commands);
        jg_write_all(STDERR_FILENO, text.data, text.size);
        return JG_EXIT_USAGE;
    }
    if (strcmp(words[1], "--version") == 0 || strcmp(words[1], "-V") == 0) {
        jg_buffer_add_text(&text, "jobgauge " JG_VERSION "\n");
        return jg_print(&text);
    }
    bool help = strcmp(words[1], "help") == 0 || strcmp(words[1], "--help") == 0 ||
                strcmp(words[1], "-h") == 0;
    if (help && count == 2) {
        jg_help_overview(&text, jg_commands);
        return jg_print(&text);
    }
    int first = help ? 2 : 1;
    for (size_t i = 0; jg_commands[i]; i++) {
        if (strcmp(jg_commands[i]->name, words[first]) == 0)
            return run(jg_commands[i], count - first, words + first, help);
    }
    return refuse_unknown(words[first]);
}
