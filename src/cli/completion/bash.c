/* Writes the completion script for bash. */
#include "cli/completion/completion.h"
#include "options/help.h"

static const char before_table[] = "# Completion of jobgauge for bash 4.3 and newer.\n"
                                   "\n"
                                   "_jobgauge_table() {\n"
                                   "    case $1 in\n";

/* It needs no bash-completion, but with that it completes the job's own arguments too. */
static const char after_table[] =
    "    esac\n"
    "}\n"
    "\n"
    "_jobgauge_offer() {\n"
    "    local kind=${1%% *} typed=$2 replaced=$3 each\n"
    "    case $kind in\n"
    "    words | keys)\n"
    "        for each in ${1#* }; do\n"
    "            [[ $each == \"$typed\"* ]] && COMPREPLY+=(\"${each:${#typed}-${#replaced}}\")\n"
    "        done\n"
    "        [[ $kind == keys ]] && compopt -o nospace ;;\n"
    "    files) compopt -o default ;;\n"
    "    folders) compopt -o dirnames ;;\n"
    "    recordings)\n"
    "        compopt -o filenames -o plusdirs\n"
    "        mapfile -t COMPREPLY < <(compgen -f -X '!*.jg' -- \"$replaced\") ;;\n"
    "    pids) mapfile -t COMPREPLY < <(cd /proc && compgen -d -X '[!0-9]*' -- \"$replaced\") ;;\n"
    "    esac\n"
    "    return 0\n"
    "}\n"
    "\n"
    "_jobgauge() {\n"
    "    local line=${COMP_LINE:0:COMP_POINT} i size words=() starts=()\n"
    "    # Joins again what bash has cut at = and :.\n"
    "    for ((i = 0; i <= COMP_CWORD; i++)); do\n"
    "        if ((i == 0)) || [[ $line == [[:space:]]* ]]; then\n"
    "            words+=('') starts+=(\"$i\") line=${line#\"${line%%[![:space:]]*}\"}\n"
    "        fi\n"
    "        size=${#COMP_WORDS[i]}\n"
    "        words[-1]+=${line:0:size} line=${line:size}\n"
    "    done\n"
    "    local last=$((${#words[@]} - 1)) typed=${words[-1]} options='' operands='' early='' "
    "first=''\n"
    "    local -A takes=()\n"
    "    COMPREPLY=()\n"
    "    if ((last == 1)); then _jobgauge_table ''; else _jobgauge_table \"${words[1]}\"; fi\n"
    "    for ((i = 2; i < last; i++)); do\n"
    "        if [[ ${words[i]} == -- ]]; then\n"
    "            options='' first=${first:-$((i + 1))}\n"
    "            break\n"
    "        elif [[ ${words[i]} != -* ]]; then\n"
    "            first=${first:-$i}\n"
    "            [[ $early ]] && options='' && break\n"
    "        elif [[ ${takes[${words[i]}]-} ]] && ((++i == last)); then\n"
    "            _jobgauge_offer \"${takes[${words[i - 1]}]}\" \"$typed\" \"$2\"\n"
    "            return\n"
    "        fi\n"
    "    done\n"
    "    first=${first:-$last}\n"
    "    if [[ $options && $typed == --*=* ]]; then\n"
    "        _jobgauge_offer \"${takes[${typed%%=*}]-}\" \"${typed#*=}\" \"$2\"\n"
    "    elif [[ $options && ($typed == -* || $operands == nothing) ]]; then\n"
    "        _jobgauge_offer \"words $options\" \"$typed\" \"$2\"\n"
    "    elif [[ $operands != command ]]; then\n"
    "        [[ $operands == recordings || $first == \"$last\" ]] &&\n"
    "            _jobgauge_offer \"$operands\" \"$typed\" \"$2\"\n"
    "    elif declare -F _command_offset >/dev/null; then\n"
    "        _command_offset \"${starts[first]}\"\n"
    "    elif ((first == last)); then\n"
    "        compopt -o filenames\n"
    "        mapfile -t COMPREPLY < <(compgen -c -- \"$2\")\n"
    "    else\n"
    "        compopt -o default\n"
    "    fi\n"
    "}\n"
    "\n"
    "complete -F _jobgauge jobgauge\n";

static const char *const offer_names[] = {
    [JG_OFFER_NOTHING] = "nothing", [JG_OFFER_WORDS] = "words",
    [JG_OFFER_KEYS] = "keys",       [JG_OFFER_FILES] = "files",
    [JG_OFFER_FOLDERS] = "folders", [JG_OFFER_RECORDINGS] = "recordings",
    [JG_OFFER_PIDS] = "pids",       [JG_OFFER_COMMAND] = "command",
};

static void add_offer(struct jg_buffer *out, const char *form)
{
    JG_AUTO_BUFFER words = {0};
    enum jg_offer offer = jg_offer_for(form, &words);
    jg_buffer_printf(out, "'%s%s'\n", offer_names[offer], jg_buffer_text(&words));
}

static void add_command(struct jg_buffer *out, const struct jg_command *command)
{
    jg_buffer_printf(out, "    %s)\n        options='", command->name);
    for (const struct jg_option *const *option = command->options; *option; option++)
        jg_buffer_printf(out, "--%s ", (*option)->name);
    jg_buffer_printf(out, "--%s'\n        %soperands=", jg_help_option.name,
                     command->ends_options_early ? "early=1 " : "");
    add_offer(out, command->operands);
    for (const struct jg_option *const *option = command->options; *option; option++) {
        if (!(*option)->value)
            continue;
        jg_buffer_printf(out, "        takes[--%s]=", (*option)->name);
        add_offer(out, (*option)->value);
        if ((*option)->letter)
            jg_buffer_printf(out, "        takes[-%c]=${takes[--%s]}\n", (*option)->letter,
                             (*option)->name);
    }
    jg_buffer_add_text(out, "        ;;\n");
}

void jg_completion_bash(struct jg_buffer *out, const struct jg_command *const *commands)
{
    jg_buffer_add_text(out, before_table);
    JG_AUTO_BUFFER names = {0};
    for (const struct jg_command *const *command = commands; *command; command++) {
        add_command(out, *command);
        jg_buffer_printf(&names, " %s", (*command)->name);
    }
    jg_buffer_printf(out, "    '') options='--%s --%s' operands='words%s help' ;;\n",
                     jg_help_option.name, jg_version_option.name, jg_buffer_text(&names));
    jg_buffer_printf(out, "    help) operands='words%s' ;;\n", jg_buffer_text(&names));
    jg_buffer_add_text(out, after_table);
}
