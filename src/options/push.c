#include "options/push.h"

#include <ctype.h>
#include <strings.h>

#include "options/part.h"
#include "options/token.h"

const struct jg_option jg_to_option = {"to", 0, "URL", "Where `jobgauge serve` listens"};
const struct jg_option jg_remote_write_option = {"remote-write", 0, "URL",
                                                 "Instead, send metrics to Prometheus or\n"
                                                 "VictoriaMetrics, at its .../api/v1/write"};
const struct jg_option jg_step_option = {"step", 0, "TIME",
                                         "With --remote-write, the time between samples.\n"
                                         "By default 15s"};
const struct jg_option jg_ca_file_option = {"ca-file", 0, "FILE",
                                            "Trust the certificates in FILE, not those in\n"
                                            "$JOBGAUGE_CA_FILE or the system's"};
const struct jg_option jg_once_option = {"once", 0, NULL, "Send what is recorded so far, and end"};
const struct jg_option jg_watch_option = {"watch", 0, NULL,
                                          "Keep running, and send each new recording in PATH"};
const struct jg_option jg_timeout_option = {"timeout", 0, "TIME",
                                            "How long to wait for the server once the jobs\n"
                                            "have ended. By default 30s"};

static const struct jg_option *const options[] = {
    &jg_to_option,        &jg_remote_write_option,
    &jg_step_option,      &jg_token_file_option,
    &jg_ca_file_option,   &jg_once_option,
    &jg_watch_option,     &jg_timeout_option,
    &jg_until_eof_option, NULL,
};

const struct jg_command jg_push_command = {
    .name = "push",
    .operands = "[PATH...]",
    .summary = "Send recordings to a collector, following them until they end",
    .details = "A folder stands for all its recordings. The default is $JOBGAUGE_DIR, or\n"
               "./jobgauge-runs. Only what the server lacks is sent, so it is safe to repeat.\n"
               "--remote-write never sends $JOBGAUGE_TOKEN: its own token is in\n"
               "$JOBGAUGE_REMOTE_WRITE_TOKEN or $JOBGAUGE_REMOTE_WRITE_TOKEN_FILE.\n",
    .options = options,
    .examples = "  jobgauge push job.jg --to http://head:9747\n"
                "  jobgauge push --watch runs/ --to https://head:9747 --token-file ~/.token\n",
    .packages = "libcurl4-openssl-dev (libcurl-devel with dnf, libcurl with conda)",
    .run = jg_part_become,
};

int jg_read_url(const struct jg_arguments *arguments, const struct jg_option *option,
                struct jg_buffer *url, struct jg_error *error)
{
    const char *text = jg_arguments_get(arguments, option);
    text += strspn(text, " \t");
    const char *end = strchr(text, '\0');
    while (end > text && isspace((unsigned char)end[-1]))
        end--;
    const char *scheme_end = strstr(text, "://");
    const char *host = scheme_end ? scheme_end + 3 : text;
    while (end > host && end[-1] == '/')
        end--;
    if (memchr(host, '@', strcspn(host, "/")))
        return jg_refuse(error,
                         "--%s takes no password, which others could see: put the token in "
                         "$%s",
                         option->name,
                         option == &jg_remote_write_option ? JG_REMOTE_WRITE_TOKEN
                             ", or the login in ~/.netrc"
                                                           : JG_COLLECTOR_TOKEN);
    bool is_fit = end > host && (isalnum((unsigned char)*host) || *host == '[') &&
                  (!scheme_end || strncasecmp(text, "http://", strlen("http://")) == 0 ||
                   strncasecmp(text, "https://", strlen("https://")) == 0);
    for (const char *at = host; at < end; at++)
        is_fit &= isgraph((unsigned char)*at) && *at != '#';
    if (!is_fit)
        return jg_refuse(error, "--%s: '%.100s' is not a URL such as http://head:9747",
                         option->name, text);
    jg_buffer_printf(url, "%s%.*s", scheme_end ? "" : "http://", (int)(end - text), text);
    return 0;
}
