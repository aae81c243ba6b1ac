/* `jobgauge mark`: reports a phase or a gauge from a shell script. */
#include <stdlib.h>
#include <unistd.h>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/commands.h"
#include "marks/recorders.h"
#include "options/console.h"
#include "recorder/marks/lineage.h"

static const struct jg_option *const options[] = {NULL};

static bool is_blank(const char *text)
{
    return jg_text_trim(text, strlen(text)).size == 0;
}

static char *trimmed(char *text)
{
    struct jg_trimmed part = jg_text_trim(text, strlen(text));
    char *start = text + (part.at - text);
    start[part.size] = '\0';
    return start;
}

static void send_mark(enum jg_mark_type type, int64_t number, const char *name,
                      const char *metadata)
{
    char cut[JG_PHASE_NAME_BYTES];
    jg_marks_copy_name(cut, sizeof cut, name);
    if (!jg_recorders_exist())
        return;
    JG_AUTO_BUFFER lineage = {0};
    if (type != JG_MARK_GAUGE)
        jg_lineage_describe_own(&lineage);
    const char *strings[] = {cut, lineage.size > 0 ? lineage.data : metadata, metadata, NULL};
    if (jg_recorders_send(type, number, strings) > 0)
        jg_complain("warning: the recorder is too busy, so this mark is lost");
}

static int begin(char **words, size_t count, struct jg_error *error)
{
    if (count == 0 || is_blank(words[0]))
        return jg_refuse(error, "`mark begin` needs the name of a phase");
    char metadata[JG_METADATA_BYTES] = "";
    for (size_t i = 1; i < count; i++) {
        char *equals = strchr(words[i], '=');
        if (!equals && is_blank(words[i]))
            continue;
        if (!equals || equals == words[i])
            return jg_refuse(error, "'%.60s' is not KEY=VALUE; put a name with blanks in quotes",
                             words[i]);
        *equals = '\0';
        const char *value = trimmed(equals + 1);
        jg_marks_add_metadata(metadata, trimmed(words[i]), value, jg_json_is_literal(value));
    }
    send_mark(JG_MARK_BEGIN, getppid(), trimmed(words[0]), metadata);
    return 0;
}

static int end(char **words, size_t count, struct jg_error *error)
{
    if (count > 1)
        return jg_refuse(error,
                         "`mark end` takes one name at most; put a name with blanks in quotes");
    send_mark(JG_MARK_END, getppid(), count ? trimmed(words[0]) : "", NULL);
    return 0;
}

static int gauge(char **words, size_t count, struct jg_error *error)
{
    if (count != 2 || is_blank(words[0]))
        return jg_refuse(error, "`mark gauge` needs a name and a number");
    char *rest;
    double value = strtod(words[1], &rest);
    if (rest == words[1] || !is_blank(rest))
        return jg_refuse(error, "'%.60s' is not a number such as 42, -0.5 or 1e-4", words[1]);
    send_mark(JG_MARK_GAUGE, jg_bits_of(value), trimmed(words[0]), NULL);
    return 0;
}

static int mark(const struct jg_arguments *arguments)
{
    static const struct {
        const char *name;
        int (*run)(char **words, size_t count, struct jg_error *error);
    } verbs[] = {{"begin", begin}, {"end", end}, {"gauge", gauge}};
    struct jg_error error;
    const char *verb = arguments->operand_count ? trimmed(arguments->operands[0]) : "";
    int status =
        jg_refuse(&error, "write `mark begin NAME`, `mark end` or `mark gauge NAME NUMBER`");
    for (size_t i = 0; i < JG_COUNT(verbs); i++) {
        if (strcmp(verb, verbs[i].name) == 0)
            status = verbs[i].run(arguments->operands + 1, arguments->operand_count - 1, &error);
    }
    return status < 0 ? jg_complain_of_usage(arguments->command, error.text) : 0;
}

const struct jg_command jg_mark_command = {
    .name = "mark",
    .operands = "begin NAME [KEY=VALUE...] | end [NAME] | gauge NAME NUMBER",
    .summary = "Mark a phase or set a gauge from a script that is being recorded",
    .details = "Phases nest, and `end` closes the latest one of its shell.\n"
               "A phase measures that shell and its descendants, so steps may run side by side.\n"
               "Outside a recorded job it does nothing.\n",
    .options = options,
    .examples = "  jobgauge mark begin align sample=NA12878\n"
                "  jobgauge mark gauge files \"$(ls out | wc -l)\"\n"
                "  jobgauge mark end\n",
    .ends_options_early = true,
    .run = mark,
};
