#include "options/help.h"

enum {
    HELP_COLUMN = 28,
    LINE_COLUMNS = 80
};

const struct jg_option jg_help_option = {"help", 'h', NULL, "Show this help"};
const struct jg_option jg_version_option = {"version", 'V', NULL, "Show the version"};
const char jg_help_examples[] = "  jobgauge run -- python train.py\n"
                                "  jobgauge report --json\n";

void jg_help_usage(struct jg_buffer *out, const struct jg_command *command)
{
    size_t line_start = out->size;
    jg_buffer_printf(out, "Usage: jobgauge %s", command->name);
    int indent = (int)(out->size - line_start);
    JG_AUTO_BUFFER word = {0};
    for (const struct jg_option *const *at = command->options;; at++) {
        jg_buffer_clear(&word);
        if (!*at)
            jg_buffer_printf(&word, "%s%s", *command->operands ? " " : "", command->operands);
        else if ((*at)->letter)
            jg_buffer_printf(&word, " [-%c", (*at)->letter);
        else
            jg_buffer_printf(&word, " [--%s", (*at)->name);
        if (*at)
            jg_buffer_printf(&word, "%s%s]", (*at)->value ? " " : "",
                             (*at)->value ? (*at)->value : "");
        if (out->size - line_start + word.size > LINE_COLUMNS) {
            line_start = out->size + 1;
            jg_buffer_printf(out, "\n%*s", indent, "");
        }
        jg_buffer_add(out, word.data, word.size);
        if (!*at)
            break;
    }
    jg_buffer_add_byte(out, '\n');
}

static void add_option(struct jg_buffer *out, const struct jg_option *option)
{
    size_t start = out->size;
    if (option->letter)
        jg_buffer_printf(out, "  -%c, --%s", option->letter, option->name);
    else
        jg_buffer_printf(out, "      --%s", option->name);
    if (option->value)
        jg_buffer_printf(out, " %s", option->value);
    int used = (int)(out->size - start);
    if (used >= HELP_COLUMN - 1)
        jg_buffer_add_byte(out, '\n');
    jg_buffer_printf(out, "%*s", used >= HELP_COLUMN - 1 ? HELP_COLUMN : HELP_COLUMN - used, "");
    for (const char *at = option->help; *at; at++)
        jg_buffer_printf(out, "%c%*s", *at, *at == '\n' ? HELP_COLUMN : 0, "");
    jg_buffer_add_byte(out, '\n');
}

void jg_help_command(struct jg_buffer *out, const struct jg_command *command)
{
    jg_help_usage(out, command);
    jg_buffer_printf(out, "\n%s.\n%s\nOptions:\n", command->summary, command->details);
    for (const struct jg_option *const *option = command->options; *option; option++)
        add_option(out, *option);
    add_option(out, &jg_help_option);
    jg_buffer_printf(out, "\nExamples:\n%s", command->examples);
}

void jg_help_overview(struct jg_buffer *out, const struct jg_command *const *commands)
{
    jg_buffer_add_text(out, "Usage: jobgauge COMMAND [OPTION...]\n\n"
                            "Tells what a job used and how it ended.\n\nCommands:\n");
    for (; *commands; commands++)
        jg_buffer_printf(out, "  %-11s %s\n", (*commands)->name, (*commands)->summary);
    jg_buffer_printf(out, "\nExamples:\n%s\n", jg_help_examples);
    jg_buffer_add_text(out, "`jobgauge COMMAND --help` tells more; --version gives the version.\n");
}
