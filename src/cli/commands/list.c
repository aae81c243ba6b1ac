#include <errno.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/reading.h"
#include "options/console.h"
#include "views/json/job.h"
#include "views/model/listing.h"
#include "views/text/columns.h"

static const struct jg_option *const options[] = {&jg_json_option, NULL};

static void add_row(void *table, struct jg_job *job)
{
    jg_listing_add(table, job);
}

static void add_object(void *json, struct jg_job *job)
{
    jg_view_json(json, job, SIZE_MAX);
}

static int list(const struct jg_arguments *arguments)
{
    JG_AUTO_CATALOG catalog = {0};
    struct jg_error error;
    int status = jg_reading_find(&catalog, arguments, JG_EVERY_JOB, &error);
    if (status < 0)
        jg_complain("%s", error.text);
    /* That there are no runs yet is an answer. */
    if (status < 0 && (status != -ENOENT || arguments->operand_count > 1))
        return JG_EXIT_FAILURE;

    JG_AUTO_BUFFER out = {0};
    int exit_code = 0;
    if (jg_arguments_get(arguments, &jg_json_option)) {
        struct jg_json json = {.out = &out, .indented = true};
        jg_json_open(&json, NULL, '[');
        exit_code = jg_reading_each(&catalog, add_object, &json);
        jg_json_close(&json, ']');
    } else if (jg_catalog_count(&catalog) > 0) {
        JG_AUTO_TABLE table = jg_listing_begin();
        exit_code = jg_reading_each(&catalog, add_row, &table);
        struct jg_style style = jg_style_for(STDOUT_FILENO);
        jg_columns_print(&out, &style, &table, "");
    }
    return jg_print(&out) | exit_code;
}

const struct jg_command jg_list_command = {
    .name = "list",
    .operands = "[PATH...]",
    .summary = "List past and running jobs, oldest first",
    .details = "The default folder is $JOBGAUGE_DIR, or ./jobgauge-runs.\n",
    .options = options,
    .examples = "  jobgauge list\n"
                "  jobgauge list --json results/ | jq '.[].wall_seconds'\n",
    .run = list,
};
