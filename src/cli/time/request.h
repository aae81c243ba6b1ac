/* GNU time's command line. Unlike jobgauge's own, it allows abbreviations and values that start
 * with a dash, and its messages are those of getopt_long(). */
#pragma once

#include "options/command.h"

/* For the help, the man page and completion. Ends with NULL. */
extern const struct jg_option *const jg_time_options[];

struct jg_time_request {
    bool wants_help, wants_version; /* then the rest is not read */
    const char *format;
    bool tells_ending;  /* of a command that failed or was killed */
    const char *output; /* NULL for standard error */
    bool appends;
    bool records;
    const char *recording; /* NULL for a new file in the usual folder */
    char **command;
};

/* Also reads the environment. `words` starts with the program's name, and is borrowed. Returns
 * false after printing what is wrong. */
bool jg_time_request_parse(struct jg_time_request *request, int count, char **words);
