#include "recorder/alerts/rules.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thrashing.h"
#include "base/units.h"

const struct jg_rule_info jg_rules[] = {
    [JG_MEMORY_WARNING] = {"memory-warning", "warning", JG_IN_PERCENT, 80},
    [JG_MEMORY_CRITICAL] = {"memory-critical", "critical", JG_IN_PERCENT, 95},
    [JG_MEMORY_FORECAST] = {"memory-forecast", "warning", JG_IN_SECONDS, 120},
    [JG_MEMORY_JUMP] = {"memory-jump", "info", JG_IN_BYTES, NAN},
    [JG_MEMORY_GROWTH] = {"memory-growth", "warning", JG_IN_SECONDS, 300},
    [JG_FRAGMENTATION] = {"fragmentation", "warning", JG_IN_PERCENT, 30},
    [JG_THRASHING] = {"thrashing", "warning", JG_PER_SECOND, JG_THRASHING_RATE},
    [JG_CPU_THROTTLED] = {"cpu-throttled", "warning", JG_IN_PERCENT, 25},
    [JG_TIME_LIMIT] = {"time-limit", "warning", JG_IN_SECONDS, NAN},
    [JG_GPU_IDLE] = {"gpu-idle", "warning", JG_IN_SECONDS, 600},
    [JG_STALLED] = {"stalled", "critical", JG_IN_SECONDS, 600},
    [JG_DISK_FULL] = {"disk-full", "warning", JG_IN_SECONDS, 600},
};
static_assert(JG_COUNT(jg_rules) == JG_RULES, "every rule has a row");

void jg_alert_settings_init(struct jg_alert_settings *settings)
{
    *settings = (struct jg_alert_settings){0};
    for (int i = 0; i < JG_RULES; i++)
        settings->thresholds[i] = jg_rules[i].threshold;
}

/* Returns the rule before the '=', and sets `value` to what follows it. */
static int take_rule(const char *text, const char *form, const char **value, struct jg_error *error)
{
    char name[48];
    size_t length = 0;
    for (*value = text; **value && **value != '='; ++*value) {
        if (**value != ' ' && length + 1 < sizeof name)
            name[length++] = (char)(**value == '_' ? '-' : tolower((unsigned char)**value));
    }
    name[length] = '\0';
    if (!**value)
        return jg_refuse(error, "'%.60s' has no '=': write %s", text, form);
    *value += 1 + strspn(*value + 1, " ");

    struct jg_nearest nearest = {.typed = name};
    JG_AUTO_BUFFER names = {0};
    for (int i = 0; i < JG_RULES; i++) {
        if (strcmp(name, jg_rules[i].name) == 0)
            return i;
        jg_nearest_offer(&nearest, jg_rules[i].name);
        jg_buffer_printf(&names, "%s%s", i ? ", " : "", jg_rules[i].name);
    }
    if (jg_nearest_is_close(&nearest))
        return jg_refuse(error, "there is no alert '%s': did you mean %s?", name, nearest.best);
    return jg_refuse(error, "there is no alert '%s'; there are %s", name, jg_buffer_text(&names));
}

static bool is_word(const char *text, const char *word)
{
    size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 && !text[length + strspn(text + length, " \r\n")];
}

static int parse_percent(const char *text, double *percent, struct jg_error *error)
{
    char *end;
    *percent = strtod(text, &end);
    end += strspn(end, " ");
    bool signed_so = is_word(end, "%");
    if (!signed_so && *percent < 1)
        *percent *= 100;
    if (end == text || !(signed_so || is_word(end, "")) || !(*percent > 0 && *percent <= 100))
        return jg_refuse(error, "'%.60s' is not a percentage: write 90%% or 0.9", text);
    return 0;
}

static int parse_threshold(const char *text, enum jg_threshold_unit unit, double *threshold,
                           struct jg_error *error)
{
    if (unit == JG_IN_PERCENT)
        return parse_percent(text, threshold, error);
    int64_t value = jg_parse_count(text);
    int status = unit == JG_IN_SECONDS ? jg_parse_duration(text, &value, error)
                 : unit == JG_IN_BYTES ? jg_parse_size(text, &value, error)
                                       : 0;
    if (status == 0 && value <= 0)
        return jg_refuse(error, "'%.60s' is not a number above 0", text);
    *threshold = unit == JG_IN_SECONDS ? jg_seconds(value) : jg_real(value);
    return status;
}

int jg_alert_settings_set(struct jg_alert_settings *settings, const char *text,
                          struct jg_error *error)
{
    const char *value;
    int rule = take_rule(text, "ALERT=VALUE, such as memory-warning=70%", &value, error);
    if (rule < 0)
        return rule;
    double threshold = settings->thresholds[rule];
    int status =
        is_word(value, "off") ? 0 : parse_threshold(value, jg_rules[rule].unit, &threshold, error);
    if (status < 0)
        return status;
    settings->off[rule] = is_word(value, "off");
    settings->thresholds[rule] = threshold;
    return rule;
}

int jg_alert_settings_add_action(struct jg_alert_settings *settings, const char *text,
                                 struct jg_error *error)
{
    const char *value;
    int rule = take_rule(text, "ALERT=ACTION, such as memory-critical=signal:USR1", &value, error);
    if (rule < 0)
        return rule;
    if (settings->action_count == JG_MOST_ACTIONS)
        return jg_refuse(error, "there can be %d actions at most", JG_MOST_ACTIONS);

    struct jg_action action = {.rule = (enum jg_rule)rule, .kind = JG_ACTION_STOP};
    const char *detail = strchrnul(value, ':');
    detail += *detail == ':';
    if (strncasecmp(value, "signal:", strlen("signal:")) == 0) {
        action.kind = JG_ACTION_SIGNAL;
        action.signal = jg_parse_signal(detail);
        if (!action.signal)
            return jg_refuse(error, "'%.60s' is not a signal: write USR1, SIGTERM or 10", detail);
    } else if (strncasecmp(value, "exec:", strlen("exec:")) == 0 && !is_word(detail, "")) {
        action.kind = JG_ACTION_EXEC;
        action.command = detail;
    } else if (!is_word(value, "stop")) {
        return jg_refuse(error, "'%.60s' is not an action: write signal:USR1, exec:COMMAND or stop",
                         value);
    }
    settings->actions[settings->action_count++] = action;
    return 0;
}
