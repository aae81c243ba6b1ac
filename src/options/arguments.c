/* getopt_long() over a command's table, with messages that name the right form. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "options/help.h"

enum {
    OPERAND = 1,
    FIRST_CODE = 256 /* of an option given by its name */
};

struct grammar {
    const struct jg_option *options[JG_MOST_OPTIONS];
    int count;
    struct option names[JG_MOST_OPTIONS + 1];
    char letters[2 * JG_MOST_OPTIONS + 3];
};

static void add_option(struct grammar *grammar, const struct jg_option *option)
{
    int index = grammar->count++;
    grammar->options[index] = option;
    grammar->names[index] = (struct option){
        option->name, option->value ? required_argument : no_argument, NULL, FIRST_CODE + index};
    char *end = strchr(grammar->letters, '\0');
    end[0] = option->letter;
    end[1] = option->letter && option->value ? ':' : '\0';
}

/* The option that a word such as --name=value spells out in full. */
static const struct jg_option *find_name(const struct grammar *grammar, const char *name)
{
    size_t length = strcspn(name, "=");
    for (int i = 0; i < grammar->count; i++) {
        const char *candidate = grammar->options[i]->name;
        if (strlen(candidate) == length && strncmp(candidate, name, length) == 0)
            return grammar->options[i];
    }
    return NULL;
}

static const struct jg_option *find_code(const struct grammar *grammar, int code)
{
    for (int i = 0; i < grammar->count; i++) {
        if (code == FIRST_CODE + i || (code && code == grammar->options[i]->letter))
            return grammar->options[i];
    }
    return NULL;
}

/* Word processors and web pages turn hyphens into dashes. */
static const char *skip_dashes(const char *word)
{
    for (;;) {
        if (*word == '-')
            word++;
        else if (jg_text_starts(word, "–") || jg_text_starts(word, "—"))
            word += strlen("–");
        else
            return word;
    }
}

static int refuse_unknown(const struct grammar *grammar, const char *word, struct jg_error *error)
{
    char name[64];
    jg_text_copy(name, sizeof name, skip_dashes(word));
    name[strcspn(name, "=")] = '\0';
    struct jg_nearest nearest = {.typed = name};
    const char *meant = NULL;
    for (int i = 0; i < grammar->count; i++) {
        const struct jg_option *option = grammar->options[i];
        jg_nearest_offer(&nearest, option->name);
        if (name[0] && (name[1] ? jg_text_starts(option->name, name) : name[0] == option->letter))
            meant = option->name;
    }
    if (!meant && jg_nearest_is_close(&nearest))
        meant = nearest.best;
    if (meant)
        return jg_refuse(error, "there is no option %.60s: did you mean --%s?", word, meant);
    return jg_refuse(error, "there is no option %.60s", word);
}

/* Abbreviations are refused, since each would forbid future options that start the same way. */
static bool is_misspelt(const struct grammar *grammar, const char *word)
{
    if (jg_text_starts(word, "--"))
        return word[2] && !find_name(grammar, word + 2);
    return word[0] == '-' ? find_name(grammar, word + 1) != NULL : skip_dashes(word) != word;
}

static int take_option(struct jg_arguments *arguments, const struct grammar *grammar, int code,
                       const char *word, struct jg_error *error)
{
    const struct jg_option *option = find_code(grammar, code == '?' || code == ':' ? optopt : code);
    if (!option)
        return refuse_unknown(grammar, word, error);
    if (code == '?')
        return jg_refuse(error, "--%s takes no value", option->name);

    struct jg_given_option given = {option, option->value ? optarg : ""};
    bool swallowed_option = code != ':' && given.value[0] == '-' &&
                            !strchr("0123456789.", given.value[1]) &&
                            !(given.value > word && given.value < word + strlen(word));
    if (code == ':' || swallowed_option)
        return jg_refuse(error, "%.60s needs a value: --%s %s", word, option->name, option->value);
    if (option->value && code < FIRST_CODE && given.value == word + 2 && given.value[0] == '=')
        given.value++;
    arguments->wants_help |= option == &jg_help_option;
    jg_buffer_add(&arguments->options, &given, sizeof given);
    return arguments->options.failed ? jg_fail(error, ENOMEM, "cannot start") : 0;
}

int jg_arguments_parse(struct jg_arguments *arguments, const struct jg_command *command, int count,
                       char **words, struct jg_error *error)
{
    *arguments = (struct jg_arguments){
        .command = command, .words = words, .operands = calloc((size_t)count + 1, sizeof(char *))};
    if (!arguments->operands)
        return jg_fail(error, ENOMEM, "cannot start");
    /* Neither mode reorders the words, so that `optind` says which is being read. */
    struct grammar grammar = {.letters = {command->ends_options_early ? '+' : '-', ':'}};
    for (const struct jg_option *const *option = command->options; *option; option++)
        add_option(&grammar, *option);
    add_option(&grammar, &jg_help_option);

    optind = 1;
    while (optind < count && !arguments->wants_help) {
        const char *word = words[optind];
        if (is_misspelt(&grammar, word))
            return refuse_unknown(&grammar, word, error);
        int code = getopt_long(count, words, grammar.letters, grammar.names, NULL);
        if (code == -1)
            break;
        if (code == OPERAND)
            arguments->operands[arguments->operand_count++] = optarg;
        else if (take_option(arguments, &grammar, code, word, error) < 0)
            return -error->code;
    }
    while (optind < count)
        arguments->operands[arguments->operand_count++] = words[optind++];
    return 0;
}

const char *jg_arguments_get(const struct jg_arguments *arguments, const struct jg_option *option)
{
    const char *value = NULL;
    JG_EACH_GIVEN (given, arguments)
        value = given->option == option ? given->value : value;
    return value;
}

void jg_arguments_free(struct jg_arguments *arguments)
{
    jg_buffer_free(&arguments->options);
    free(arguments->operands);
}

int jg_arguments_read(const struct jg_arguments *arguments, const struct jg_option *option,
                      jg_value_parser *parse, int64_t *value, struct jg_error *error)
{
    const char *text = jg_arguments_get(arguments, option);
    struct jg_error cause;
    return text && parse(text, value, &cause) < 0
               ? jg_refuse(error, "--%s: %.400s", option->name, cause.text)
               : 0;
}
