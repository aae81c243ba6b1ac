/* Writes the completion script for zsh. */
#include "cli/completion/completion.h"
#include "options/help.h"

/* It serves both as a file on $fpath and as text for eval. */
static const char ending[] = "    esac\n"
                             "}\n"
                             "\n"
                             "if [[ $funcstack[1] == _jobgauge ]]; then\n"
                             "    _jobgauge \"$@\"\n"
                             "else\n"
                             "    compdef _jobgauge jobgauge\n"
                             "fi\n";

/* Any words go between the two. */
static const char *const actions[][2] = {
    [JG_OFFER_NOTHING] = {" ", ""},
    [JG_OFFER_WORDS] = {"(", " )"},
    [JG_OFFER_KEYS] = {"{compadd -S \"\" --", "}"},
    [JG_OFFER_FILES] = {"_files", ""},
    [JG_OFFER_FOLDERS] = {"_files -/", ""},
    [JG_OFFER_RECORDINGS] = {"_files -g \"*.jg\"", ""},
    [JG_OFFER_PIDS] = {"_pids", ""},
    [JG_OFFER_COMMAND] = {"_command_names -e", ""},
};

/* As one line within single quotes, with a backslash before each of `special`. */
static void add_text(struct jg_buffer *out, const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            jg_buffer_add_text(out, "'\\''");
        else if (*text != '`')
            jg_buffer_printf(out, "%s%c", strchr(special, *text) ? "\\" : "",
                             *text == '\n' ? ' ' : *text);
    }
}

static void add_value(struct jg_buffer *out, const char *form)
{
    JG_AUTO_BUFFER words = {0};
    enum jg_offer offer = jg_offer_for(form, &words);
    jg_buffer_add_byte(out, ':');
    add_text(out, form, ":\\");
    jg_buffer_printf(out, ":%s%s%s", actions[offer][0], jg_buffer_text(&words), actions[offer][1]);
}

/* Any option may be repeated. */
static void add_option(struct jg_buffer *out, const struct jg_option *option)
{
    jg_buffer_add_text(out, " \\\n            '*'");
    if (option->letter)
        jg_buffer_printf(out, "{-%c%s,", option->letter, option->value ? "+" : "");
    jg_buffer_printf(out, "--%s%s%s'[", option->name, option->value ? "=" : "",
                     option->letter ? "}" : "");
    add_text(out, option->help, "[]\\");
    jg_buffer_add_byte(out, ']');
    if (option->value)
        add_value(out, option->value);
    jg_buffer_add_byte(out, '\'');
}

static void add_command(struct jg_buffer *out, const struct jg_command *command)
{
    jg_buffer_printf(out, "    %s)\n        _arguments -s -S", command->name);
    for (const struct jg_option *const *option = command->options; *option; option++)
        add_option(out, *option);
    add_option(out, &jg_help_option);
    if (*command->operands) {
        JG_AUTO_BUFFER unused = {0};
        enum jg_offer offer = jg_offer_for(command->operands, &unused);
        jg_buffer_printf(out, " \\\n            '%s%s", command->ends_options_early ? "(-)" : "",
                         offer == JG_OFFER_RECORDINGS ? "*" : "1");
        add_value(out, command->operands);
        jg_buffer_add_text(out, offer == JG_OFFER_COMMAND ? "' '*::argument:_normal'" : "'");
    }
    jg_buffer_add_text(out, " ;;\n");
}

void jg_completion_zsh(struct jg_buffer *out, const struct jg_command *const *commands)
{
    jg_buffer_add_text(out, "#compdef jobgauge\n\n_jobgauge() {\n    local -a subcommands=(\n");
    for (const struct jg_command *const *command = commands; *command; command++) {
        jg_buffer_printf(out, "        '%s:", (*command)->name);
        add_text(out, (*command)->summary, "\\");
        jg_buffer_add_text(out, "'\n");
    }
    jg_buffer_add_text(out, "    )\n    if ((CURRENT == 2)); then\n"
                            "        subcommands+=('help:Show the help of a command')\n"
                            "        _arguments");
    add_option(out, &jg_help_option);
    add_option(out, &jg_version_option);
    jg_buffer_add_text(out, " \\\n            '1:command:{_describe command subcommands}'\n"
                            "        return\n"
                            "    fi\n"
                            "    local curcontext=${curcontext%:*:*}:jobgauge-$words[2]:\n"
                            "    shift words\n"
                            "    ((CURRENT--))\n"
                            "    case $words[1] in\n"
                            "    help) ((CURRENT == 2)) && _describe command subcommands ;;\n");
    for (const struct jg_command *const *command = commands; *command; command++)
        add_command(out, *command);
    jg_buffer_add_text(out, ending);
}
