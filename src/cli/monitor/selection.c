#include "cli/monitor/selection.h"

#include <regex.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"

enum {
    LONGEST_PATTERN = 200,
    MOST_GPUS = 256
};

static int add_gauge(struct jg_selection *selection, const char *name, struct jg_error *error)
{
    struct jg_nearest nearest = {.typed = name};
    bool found = false;
    for (const struct jg_gauge *gauge = jg_gauges; gauge->name; gauge++) {
        jg_nearest_offer(&nearest, gauge->name);
        if (strcasecmp(name, gauge->name) != 0 && strcasecmp(name, "all") != 0)
            continue;
        selection->gauges |= UINT64_C(1) << (gauge - jg_gauges);
        found = true;
        if (strcasecmp(name, gauge->name) == 0)
            selection->named |= UINT64_C(1) << (gauge - jg_gauges);
    }
    return found ? 0
                 : jg_refuse(error,
                             "there is no metric '%s': the nearest is %s, and -l lists them all",
                             name, nearest.best);
}

int jg_selection_add_gauges(struct jg_selection *selection, const char *names,
                            struct jg_error *error)
{
    static const char separators[] = ", \t\r\n";
    const char *at = names + strspn(names, separators);
    do {
        char name[64];
        size_t length = strcspn(at, separators);
        snprintf(name, sizeof name, "%.*s", (int)jg_min((int64_t)length, sizeof name), at);
        if (add_gauge(selection, name, error) < 0)
            return -error->code;
        at += length + strspn(at + length, separators);
    } while (*at);
    return 0;
}

/* Those who come from milalib write Python's \d and (?:...), which POSIX lacks. */
static void translate(struct jg_buffer *out, const char *pattern)
{
    jg_buffer_add_text(out, "^(");
    for (const char *at = pattern; *at; at++) {
        if (jg_text_starts(at, "\\d"))
            jg_buffer_add_text(out, "[0-9]");
        else if (*at != ' ')
            jg_buffer_add_byte(out, *at == ',' && !strchr(pattern, '{') ? '|' : *at);
        at += jg_text_starts(at, "(?:") ? 2 : jg_text_starts(at, "\\d");
    }
    jg_buffer_add_text(out, ")$");
}

static bool matches(const regex_t *pattern, const char *device)
{
    return regexec(pattern, device, 0, NULL, 0) == 0;
}

static bool could_match(const regex_t *pattern)
{
    bool found = matches(pattern, "system") || matches(pattern, "job");
    for (int i = 0; i < JG_MOST_CPUS + MOST_GPUS && !found; i++) {
        char device[16];
        snprintf(device, sizeof device, i < MOST_GPUS ? "gpu%d" : "cpu%d",
                 i < MOST_GPUS ? i : i - MOST_GPUS);
        found = matches(pattern, device);
    }
    return found;
}

int jg_selection_add_devices(struct jg_selection *selection, const char *pattern,
                             struct jg_error *error)
{
    /* Nested counts, as in (a{999}){999}, would take minutes to compile. */
    const char *count = strchr(pattern, '{');
    if (strlen(pattern) > LONGEST_PATTERN || (count && strchr(count + 1, '{')))
        return jg_refuse(error, "a device pattern has %d characters and one {count} at most",
                         LONGEST_PATTERN);
    JG_AUTO_BUFFER whole = {0};
    translate(&whole, pattern);
    regex_t compiled;
    int status = regcomp(&compiled, jg_buffer_text(&whole), REG_EXTENDED | REG_NOSUB | REG_ICASE);
    if (status == 0 && could_match(&compiled)) {
        jg_buffer_add(&selection->patterns, &compiled, sizeof compiled);
        return 0;
    }
    char cause[80] = "it matches no device";
    if (status == 0)
        regfree(&compiled);
    else
        regerror(status, &compiled, cause, sizeof cause);
    static const char *const examples[] = {"system", "job", "cpu.*", "gpu.*", "cpu0", "gpu0"};
    struct jg_nearest nearest = {.typed = pattern};
    for (size_t i = 0; i < JG_COUNT(examples); i++)
        jg_nearest_offer(&nearest, examples[i]);
    return jg_refuse(error,
                     "'%.60s' is no device pattern (%s): the nearest is '%s'; devices are system, "
                     "job, cpu0... and gpu0...",
                     pattern, cause, nearest.best);
}

bool jg_selection_has_gauge(const struct jg_selection *selection, const struct jg_gauge *gauge)
{
    return selection->gauges ? selection->gauges >> (gauge - jg_gauges) & 1 : gauge->is_default;
}

bool jg_selection_has_device(const struct jg_selection *selection, const char *device)
{
    JG_EACH_ITEM (pattern, &selection->patterns, regex_t) {
        if (matches(pattern, device))
            return true;
    }
    return selection->patterns.size == 0;
}

void jg_selection_free(struct jg_selection *selection)
{
    JG_EACH_ITEM (pattern, &selection->patterns, regex_t)
        regfree(pattern);
    jg_buffer_free(&selection->patterns);
}
