/* A command's description, which drives its parsing, help, man page and completion. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

enum {
    JG_EXIT_FAILURE = 1,
    JG_EXIT_USAGE = 2,
    JG_EXIT_WRAPPER = 125, /* for `run`, whose other codes belong to the job */
    JG_MOST_OPTIONS = 32,
};

struct jg_option {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* what it takes, or NULL; completion goes by this word */
    const char *help;
};

struct jg_arguments;

struct jg_command {
    const char *name;
    const char *operands;
    const char *summary;
    const char *details;
    const struct jg_option *const *options; /* ends with NULL */
    const char *examples;
    const char *packages;    /* that it needs to be built, if it is a program of its own */
    bool wraps;              /* its exit codes belong to a job */
    bool ends_options_early; /* at its first operand */
    int (*run)(const struct jg_arguments *arguments);
    /* In place of `run`, for a command that parses its own words. They start with its name. */
    int (*parse_and_run)(int count, char **words);
};

struct jg_given_option {
    const struct jg_option *option;
    const char *value;
};

struct jg_arguments {
    const struct jg_command *command;
    const struct jg_command *const *all_commands; /* for completion and the man pages; or NULL */
    char **words;             /* as they were typed, from the command's name on */
    struct jg_buffer options; /* of struct jg_given_option, in order */
    char **operands;          /* ends with NULL */
    size_t operand_count;
    bool wants_help;
};

#define JG_EACH_GIVEN(given, arguments) \
    JG_EACH_ITEM (given, &(arguments)->options, const struct jg_given_option)

/* `words` starts with the command's name. The arguments borrow its strings. */
int jg_arguments_parse(struct jg_arguments *arguments, const struct jg_command *command, int count,
                       char **words, struct jg_error *error);
/* The last value given, "" for an option that takes none, or NULL if it was not given. */
const char *jg_arguments_get(const struct jg_arguments *arguments, const struct jg_option *option);
/* Parses that value, such as with jg_parse_size(). Leaves `value` as it is if there is none. */
typedef int jg_value_parser(const char *text, int64_t *value, struct jg_error *error);
int jg_arguments_read(const struct jg_arguments *arguments, const struct jg_option *option,
                      jg_value_parser *parse, int64_t *value, struct jg_error *error);
void jg_arguments_free(struct jg_arguments *arguments);
