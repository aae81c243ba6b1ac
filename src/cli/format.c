#include "cli/format.h"

#include <strings.h>

#include "base/text.h"
#include "cli/reading.h"

static const char help[] = "The default is text. markdown suits the summary\nof a CI job";
const struct jg_option jg_format_option = {"format", 'f', "text|markdown", help};
const struct jg_option jg_format_option_with_json = {"format", 'f', "text|markdown|json", help};

static bool is_word(const char *text, const char *word)
{
    struct jg_trimmed typed = jg_text_trim(text, strlen(text));
    return typed.size == strlen(word) && strncasecmp(typed.at, word, typed.size) == 0;
}

int jg_output_format_read(enum jg_output_format *format, const struct jg_arguments *arguments,
                          struct jg_error *error)
{
    const char *with_json = jg_arguments_get(arguments, &jg_format_option_with_json);
    const char *name = with_json ? with_json : jg_arguments_get(arguments, &jg_format_option);
    bool has_json = jg_arguments_get(arguments, &jg_json_option);
    if (!name)
        *format = has_json ? JG_OUTPUT_JSON : JG_OUTPUT_TEXT;
    else if (is_word(name, "text"))
        *format = JG_OUTPUT_TEXT;
    else if (is_word(name, "markdown") || is_word(name, "md"))
        *format = JG_OUTPUT_MARKDOWN;
    else if (with_json && is_word(name, "json"))
        *format = JG_OUTPUT_JSON;
    else
        return jg_refuse(error, "--format: '%.60s' is not %s", name,
                         with_json ? "text, markdown or json" : "text or markdown");
    return has_json && *format != JG_OUTPUT_JSON
               ? jg_refuse(error, "give only one of --format and --json")
               : 0;
}
