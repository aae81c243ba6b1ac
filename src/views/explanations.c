#include "views/explanations.h"

#include "analysis/findings/rules.h"
#include "analysis/job/job.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "views/findings.h"

enum {
    ALERT_ROWS = 4
};

/* The first alert of each of the latest few names. */
static void list_alerts(struct jg_buffer *lines, const struct jg_summary *summary)
{
    const struct jg_alert *shown[ALERT_ROWS];
    size_t count = 0;
    JG_EACH_ITEM (alert, summary->alerts, const struct jg_alert) {
        bool repeats = !alert->actions[0] && (strcmp(alert->level, "info") == 0 ||
                                              jg_findings_retell(&summary->findings, alert));
        for (size_t i = 0; i < count; i++)
            repeats |= strcmp(shown[i]->name, alert->name) == 0;
        if (!repeats && count == ALERT_ROWS)
            memmove(shown, shown + 1, --count * sizeof(const struct jg_alert *));
        if (!repeats)
            shown[count++] = alert;
    }
    for (size_t i = 0; i < count; i++) {
        jg_buffer_printf(lines, "At %s", jg_format_duration(jg_seconds(shown[i]->time_us)).text);
        if (summary->job->outer_count > 1 && jg_known(shown[i]->rank))
            jg_buffer_printf(lines, " in rank %lld", (long long)shown[i]->rank);
        jg_buffer_add_string(lines, ", %s: %s%s%s%s", shown[i]->name, shown[i]->message,
                             shown[i]->actions[0] ? " jobgauge " : "", shown[i]->actions,
                             shown[i]->actions[0] ? "." : "");
    }
}

static void add_paragraphs(struct jg_buffer *out, const struct jg_style *style,
                           const struct jg_buffer *lines)
{
    if (lines->size > 0)
        jg_buffer_add_byte(out, '\n');
    JG_EACH_STRING (line, lines)
        jg_style_paragraph(out, style, line);
}

void jg_view_explanations(struct jg_buffer *out, const struct jg_style *style,
                          const struct jg_summary *summary, bool in_full)
{
    const struct jg_outcome *outcome = &summary->outcome;
    bool tells_of_leak = jg_findings_named(&summary->findings, "memory-leak");
    JG_AUTO_BUFFER lines = {0};
    for (int i = 0; i < outcome->evidence_count; i++) {
        if (i != outcome->obvious_evidence &&
            !(tells_of_leak && jg_text_starts(outcome->evidence[i], JG_EVIDENCE_OF_GROWTH)))
            jg_buffer_add_string(&lines, "%s", outcome->evidence[i]);
    }
    jg_buffer_add(&lines, summary->caveats.data, summary->caveats.size);
    add_paragraphs(out, style, &lines);
    jg_view_findings_text(out, style, summary, in_full);
    jg_buffer_clear(&lines);
    list_alerts(&lines, summary);
    add_paragraphs(out, style, &lines);
}

void jg_view_traceback(struct jg_buffer *out, const struct jg_summary *summary)
{
    const struct jg_failure *failure = summary->outcome.failure;
    JG_AUTO_BUFFER copy = {0};
    if (!failure || failure->traceback.size == 0)
        return;
    jg_buffer_add_text(&copy, jg_buffer_text(&failure->traceback));
    jg_buffer_add_byte(out, '\n');
    for (char *rest = copy.data, *line; (line = strsep(&rest, "\n")) && (rest || *line);) {
        jg_buffer_add_text(out, "    ");
        jg_text_add_printable(out, line, SIZE_MAX);
        jg_buffer_add_byte(out, '\n');
    }
}
