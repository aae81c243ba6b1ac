#include "cli/clients.h"

#include <stdio.h>

#include "base/secrets.h"
#include "base/text.h"

enum {
    LONGEST_SUGGESTION = 300
};

static const struct client {
    const char *program;
    const char *verbs; /* of which one must be among its arguments; NULL if none need be */
    const char *advice;
} clients[] = {
    {"sbatch", NULL, "put `jobgauge run --` before the command inside the script"},
    {"qsub", NULL, "put `jobgauge run --` before the command inside the script"},
    {"bsub", NULL, "use `bsub [OPTIONS] jobgauge run -- COMMAND`"},
    {"docker", " run exec ",
     "use `docker run -v \"$(command -v jobgauge)\":/usr/local/bin/jobgauge:ro [OPTIONS] IMAGE "
     "jobgauge run -- COMMAND`"},
    {"nerdctl", " run exec ", "use `nerdctl run [OPTIONS] IMAGE jobgauge run -- COMMAND`"},
    {"kubectl", " run exec ", "start the container's command with `jobgauge run --`"},
};

static bool is_listed(const char *list, const char *word)
{
    char padded[64];
    return snprintf(padded, sizeof padded, " %s ", word) < (int)sizeof padded &&
           strstr(list, padded);
}

/* Most of srun's options take a value. */
static bool takes_next_word(const char *option)
{
    static const char switches[] =
        " -E -H -I -k -K -l -O -Q -s -u -v -X -Z --contiguous --exact --exclusive --hold "
        "--immediate "
        "--kill-on-bad-exit --label --multi-prog --no-kill --overcommit --overlap --oversubscribe "
        "--preserve-env --pty --quiet --spread-job --unbuffered --use-min-nodes --verbose ";
    bool has_value = option[1] == '-' ? strchr(option, '=') != NULL : strlen(option) > 2;
    return !has_value && !is_listed(switches, option);
}

static void suggest_srun(struct jg_buffer *out, char *const *command)
{
    char *const *job = command + 1;
    while (*job && (*job)[0] == '-')
        job += takes_next_word(*job) && job[1] ? 2 : 1;
    JG_AUTO_BUFFER line = {0};
    JG_AUTO_BUFFER masked = {0};
    for (char *const *word = command; *word; word++)
        jg_buffer_add_string(&masked, "%s", *word);
    jg_mask_buffer(&masked, 0);
    char *const *word = command;
    JG_EACH_STRING (text, &masked) {
        jg_buffer_add_text(&line, word == job ? " jobgauge run -- " : word > command ? " " : "");
        jg_text_add_shell_word(&line, text);
        word++;
    }
    bool usable = *job && line.size <= LONGEST_SUGGESTION;
    jg_buffer_printf(out, "use `%s`",
                     usable ? jg_buffer_text(&line) : "srun [OPTIONS] jobgauge run -- COMMAND");
}

static bool has_word(char *const *words, const char *list)
{
    while (*words && !is_listed(list, *words))
        words++;
    return *words != NULL;
}

void jg_describe_client(struct jg_buffer *out, char *const *command)
{
    const char *program = command[0] ? basename(command[0]) : "";
    const char *advice = NULL;
    for (size_t i = 0; i < JG_COUNT(clients); i++) {
        if (strcmp(program, clients[i].program) == 0 &&
            (!clients[i].verbs || has_word(command, clients[i].verbs)))
            advice = clients[i].advice;
    }
    if (!advice && strcmp(program, "srun") != 0)
        return;
    jg_buffer_printf(
        out,
        "%s is only a client of a daemon that runs the job, so these figures are not the job's: ",
        program);
    if (advice)
        jg_buffer_add_text(out, advice);
    else
        suggest_srun(out, command);
}
