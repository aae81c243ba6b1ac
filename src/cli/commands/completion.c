/* `jobgauge completion`: prints a shell's tab-completion script. */
#include "cli/completion/completion.h"

#include <strings.h>

#include "cli/commands.h"
#include "options/console.h"

static int completion(const struct jg_arguments *arguments)
{
    const char *shell = arguments->operand_count == 1 ? arguments->operands[0] : "";
    const char *slash = strrchr(shell, '/'); /* as in $SHELL */
    shell = slash ? slash + 1 : shell;
    JG_AUTO_BUFFER script = {0};
    if (strcasecmp(shell, "bash") == 0)
        jg_completion_bash(&script, arguments->all_commands);
    else if (strcasecmp(shell, "zsh") == 0)
        jg_completion_zsh(&script, arguments->all_commands);
    else
        return jg_complain_of_usage(arguments->command, "name the shell: bash or zsh");
    return jg_print(&script);
}

static const struct jg_option *const options[] = {NULL};

const struct jg_command jg_completion_command = {
    .name = "completion",
    .operands = "bash|zsh",
    .summary = "Print a tab-completion script for bash or zsh",
    .details = "It is also installed under share/, where a shell may find it by itself.\n"
               "In zsh, run `compinit` first.\n",
    .options = options,
    .examples = "  eval \"$(jobgauge completion bash)\"    # in ~/.bashrc\n"
                "  eval \"$(jobgauge completion zsh)\"     # in ~/.zshrc\n",
    .run = completion,
};
