#include <unistd.h>

#include "cli/commands.h"
#include "cli/format.h"
#include "cli/reading.h"
#include "options/console.h"
#include "views/text/comparison.h"

static const struct jg_option *const options[] = {&jg_format_option_with_json, &jg_json_option,
                                                  NULL};

static int compare(const struct jg_arguments *arguments)
{
    if (arguments->operand_count != 2)
        return jg_complain_of_usage(arguments->command, "give two recordings, or two folders");
    JG_AUTO_READ_JOB a = {0};
    JG_AUTO_READ_JOB b = {0};
    struct jg_error error;
    enum jg_output_format format;
    if (jg_output_format_read(&format, arguments, &error) < 0)
        return jg_complain_of_usage(arguments->command, error.text);
    if (jg_read_job(&a, arguments->operands[0], &error) < 0 ||
        jg_read_job(&b, arguments->operands[1], &error) < 0)
        return jg_complain("%s", error.text);
    const struct jg_job *pair[] = {&a.job, &b.job};
    JG_AUTO_BUFFER out = {0};
    struct jg_document document = {.out = &out,
                                   .is_markdown = format == JG_OUTPUT_MARKDOWN,
                                   .style = jg_style_for(STDOUT_FILENO)};
    if (format == JG_OUTPUT_JSON)
        jg_view_comparison_json(&(struct jg_json){.out = &out, .indented = true}, pair);
    else
        jg_view_comparison(&document, pair);
    return jg_print(&out);
}

const struct jg_command jg_compare_command = {
    .name = "compare",
    .operands = "A B",
    .summary = "Show two jobs side by side, overall, by phase and by line",
    .details = "A folder stands for its latest job, with its ranks merged. Lines of Python are\n"
               "listed if their time, or their memory at the peak, differs by more than chance.\n",
    .options = options,
    .examples = "  jobgauge compare before.jg after.jg\n"
                "  jobgauge compare --format markdown old/ new/ >> \"$GITHUB_STEP_SUMMARY\"\n"
                "  jobgauge compare --json old/ new/ | jq .overall.wall_seconds.percent\n",
    .run = compare,
};
