#include "cli/completion/completion.h"

#include <ctype.h>

#include "base/text.h"
#include "cli/monitor/gauges.h"
#include "recorder/alerts/rules.h"

static const struct {
    const char *start;
    enum jg_offer offer;
} forms[] = {
    {"FILE", JG_OFFER_FILES},     {"DIR", JG_OFFER_FOLDERS}, {"PATH", JG_OFFER_RECORDINGS},
    {"A B", JG_OFFER_RECORDINGS}, {"PID", JG_OFFER_PIDS},    {"-- COMMAND", JG_OFFER_COMMAND},
};

enum jg_offer jg_offer_for(const char *form, struct jg_buffer *words)
{
    form += *form == '[';
    for (size_t i = 0; i < JG_COUNT(forms); i++) {
        if (jg_text_starts(form, forms[i].start))
            return forms[i].offer;
    }
    if (jg_text_starts(form, "ALERT=")) {
        for (int rule = 0; rule < JG_RULES; rule++)
            jg_buffer_printf(words, " %s=", jg_rules[rule].name);
        return JG_OFFER_KEYS;
    }
    if (strcmp(form, "METRIC") == 0) {
        for (const struct jg_gauge *gauge = jg_gauges; gauge->name; gauge++)
            jg_buffer_printf(words, " %s", gauge->name);
        jg_buffer_add_text(words, " all");
        return JG_OFFER_WORDS;
    }
    if (!islower((unsigned char)*form))
        return JG_OFFER_NOTHING;
    /* The first word of each alternative. */
    for (; form; form = strchr(form, '|')) {
        form += strspn(form, "| ");
        jg_buffer_printf(words, " %.*s", (int)strcspn(form, "| ]"), form);
    }
    return JG_OFFER_WORDS;
}
