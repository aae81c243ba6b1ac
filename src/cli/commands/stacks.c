#include "views/json/stacks.h"

#include <unistd.h>

#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/submissions.h"
#include "options/console.h"
#include "views/text/stacks.h"

static const struct jg_option all = {"all", 'a', NULL,
                                     "Also show idle threads, every frame with its whole\n"
                                     "path, and processes that ended earlier"};
static const struct jg_option *const options[] = {&jg_job_option, &jg_json_option, &all, NULL};

struct showing {
    const struct jg_arguments *arguments;
    struct jg_buffer *out;
};

static void show(void *context, struct jg_job *job)
{
    const struct showing *showing = context;
    struct jg_buffer *out = showing->out;
    bool shows_all = jg_arguments_get(showing->arguments, &all) != NULL;
    if (jg_arguments_get(showing->arguments, &jg_json_option)) {
        jg_view_stacks_json(&(struct jg_json){.out = out, .indented = true}, job, shows_all);
        return;
    }
    if (out->size > 0)
        jg_buffer_add_byte(out, '\n');
    struct jg_style style = jg_style_for(STDOUT_FILENO);
    jg_view_stacks_text(out, &style, job, shows_all);
}

static int stacks(const struct jg_arguments *arguments)
{
    const char *id = jg_arguments_get(arguments, &jg_job_option);
    if (id && !*id)
        return jg_complain_of_usage(arguments->command, JG_EMPTY_JOB_ID);
    JG_AUTO_CATALOG catalog = {0};
    struct jg_error error;
    if (jg_reading_find(&catalog, arguments, id ? JG_EVERY_JOB : JG_LATEST_JOB, &error) < 0)
        return jg_complain("%s", error.text);
    JG_AUTO_BUFFER out = {0};
    JG_AUTO_SUBMISSIONS submissions = {.given = &catalog};
    struct showing showing = {arguments, &out};
    int exit_code = id ? jg_submissions_show_job(&submissions, id, show, &showing)
                       : jg_reading_each(&catalog, show, &showing);
    return jg_print(&out) | exit_code;
}

const struct jg_command jg_stacks_command = {
    .name = "stacks",
    .operands = "[PATH...]",
    .summary = "Show what each Python process is doing, or was doing last",
    .details = "Equal stacks are merged over threads, processes and ranks, and a rank that\n"
               "differs from the rest comes first. Frames go from the innermost out, and >\n"
               "marks your own code. It only reads recordings, so it works from a login node.\n"
               "A folder stands for its latest job. The default is $JOBGAUGE_DIR, or\n"
               "./jobgauge-runs.\n",
    .options = options,
    .examples = "  jobgauge stacks\n"
                "  jobgauge stacks --job 4711\n"
                "  jobgauge stacks --json | jq '.stacks[] | select(.differs) | .ranks'\n",
    .run = stacks,
};
