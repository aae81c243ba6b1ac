#include "cli/time/request.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "options/help.h"
#include "views/text/time_format.h"

#define RECORD_VARIABLE "JOBGAUGE_TIME_RECORD"

enum {
    RECORD = 256 /* it has no letter */
};

static const struct jg_option format = {"format", 'f', "FORMAT",
                                        "Print this, not $TIME or the default two lines"};
static const struct jg_option portability = {"portability", 'p', NULL,
                                             "Print only real, user and sys, as POSIX asks"};
static const struct jg_option verbose = {"verbose", 'v', NULL,
                                         "Print every figure, whatever the format"};
static const struct jg_option output = {"output", 'o', "FILE",
                                        "Write to FILE, not to standard error"};
static const struct jg_option append = {"append", 'a', NULL, "Add to FILE, and do not replace it"};
static const struct jg_option quiet = {"quiet", 'q', NULL,
                                       "Do not say that the command failed or was killed"};
static const struct jg_option record = {"record", 0, NULL,
                                        "Keep a recording in $JOBGAUGE_DIR or\n"
                                        "./jobgauge-runs, as $" RECORD_VARIABLE "=1 does.\n"
                                        "--record=FILE writes or replaces that file"};
const struct jg_option *const jg_time_options[] = {
    &format, &portability, &verbose, &output, &append, &quiet, &record, &jg_version_option, NULL};

/* In GNU time, --output is an abbreviation of --output-file. */
static const struct option names[] = {
    {"append", no_argument, NULL, 'a'},
    {"format", required_argument, NULL, 'f'},
    {"help", no_argument, NULL, 'h'},
    {"output-file", required_argument, NULL, 'o'},
    {"portability", no_argument, NULL, 'p'},
    {"quiet", no_argument, NULL, 'q'},
    {"record", optional_argument, NULL, RECORD},
    {"verbose", no_argument, NULL, 'v'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

static bool refuse(const char *program, const char *message)
{
    fprintf(stderr, "%s: %s\n", program, message);
    return false;
}

static bool read_recording(struct jg_time_request *request, const char *program)
{
    if (request->recording && (!*request->recording || strcmp(request->recording, "-") == 0))
        return refuse(program, "--record= needs the name of a file, such as job.jg");
    const char *value = getenv(RECORD_VARIABLE);
    if (!value || !*value || strcmp(value, "0") == 0)
        return true;
    request->records = true;
    return strcmp(value, "1") == 0 || refuse(program, RECORD_VARIABLE " must be 1 or 0");
}

bool jg_time_request_parse(struct jg_time_request *request, int count, char **words)
{
    const char *usual_format = getenv("TIME");
    *request = (struct jg_time_request){
        .format = usual_format ? usual_format : jg_time_default_format, .tells_ending = true};
    bool is_verbose = false;
    for (int code; (code = getopt_long(count, words, "+af:ho:pqvV", names, NULL)) != -1;) {
        switch (code) {
        case 'a':
            request->appends = true;
            break;
        case 'f':
            request->format = optarg;
            break;
        case 'o':
            request->output = optarg;
            break;
        case 'p':
            request->format = jg_time_portable_format;
            break;
        case 'q':
            request->tells_ending = false;
            break;
        case 'v':
            is_verbose = true;
            break;
        case RECORD:
            request->records = true;
            request->recording = optarg;
            break;
        case 'h':
            request->wants_help = true;
            return true;
        case 'V':
            request->wants_version = true;
            return true;
        default:
            return false;
        }
    }
    if (is_verbose)
        request->format = jg_time_verbose_format;
    /* POSIX allows only the three lines. The same format given with -f does not count. */
    if (request->format == jg_time_portable_format)
        request->tells_ending = false;
    request->command = words + optind;
    if (!request->command[0])
        return refuse(words[0], "missing program to run");
    return read_recording(request, words[0]);
}
