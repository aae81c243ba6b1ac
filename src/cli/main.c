/* The jobgauge command: finds the subcommand and runs it. */
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "options/console.h"
#include "options/help.h"
#include "options/push.h"
#include "options/serve.h"
#include "options/top.h"

/* In the order of the help. */
static const struct jg_command *const commands[] = {
    &jg_run_command,     &jg_attach_command,     &jg_time_command,
    &jg_monitor_command, &jg_info_command,       &jg_report_command,
    &jg_stacks_command,  &jg_list_command,       &jg_compare_command,
    &jg_check_command,   &jg_export_command,     &jg_log_command,
    &jg_mark_command,    &jg_top_command,        &jg_serve_command,
    &jg_push_command,    &jg_completion_command, NULL,
};
/* Help, completion and the man pages leave these out. */
static const struct jg_command *const hidden_commands[] = {&jg_record_command, &jg_manual_command,
                                                           NULL};

static const struct jg_command *find(const struct jg_command *const *list, const char *name)
{
    while (*list && strcmp((*list)->name, name) != 0)
        list++;
    return *list;
}

static int refuse_unknown(const char *name)
{
    struct jg_nearest nearest = {.typed = name};
    for (size_t i = 0; commands[i]; i++)
        jg_nearest_offer(&nearest, commands[i]->name);
    if (jg_nearest_is_close(&nearest))
        jg_complain("there is no command '%.60s': did you mean '%s'?", name, nearest.best);
    else
        jg_complain("there is no command '%.60s': track a job with `jobgauge run -- COMMAND`, or "
                    "see `jobgauge --help`",
                    name);
    return JG_EXIT_USAGE;
}

int main(int count, char **words)
{
    if (count > 0 && strcmp(basename(words[0]), jg_time_command.name) == 0) {
        /* An enclosing jobgauge knows by this name that we are no part of its job. */
        prctl(PR_SET_NAME, "jobgauge");
        return jg_time_command.parse_and_run(count, words);
    }
    JG_AUTO_BUFFER text = {0};
    if (count < 2) {
        jg_help_overview(&text, commands);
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
        jg_help_overview(&text, commands);
        return jg_print(&text);
    }
    int first = help ? 2 : 1;
    const struct jg_command *command = find(commands, words[first]);
    if (!command && !(command = find(hidden_commands, words[first])))
        return refuse_unknown(words[first]);
    if (help)
        return jg_print_help(command);
    if (command->parse_and_run)
        return command->parse_and_run(count - first, words + first);
    return jg_command_main(command, commands, count - first, words + first, command->run);
}
