#include "views/text/explanations.h"

#include "analysis/findings/findings.h"
#include "base/text.h"
#include "views/model/sentences.h"

enum {
    FINDINGS_IN_FULL = 2,
    FINDINGS_IN_BRIEF = 3,
    ALERT_ROWS = 4
};

static void add_details(struct jg_buffer *out, const struct jg_style *style,
                        const struct jg_finding *finding, const struct jg_job *job)
{
    JG_AUTO_BUFFER line = {0};
    jg_describe_finding_span(&line, finding, job);
    for (int i = 0; i < finding->evidence_count; i++)
        jg_buffer_printf(&line, " %s", finding->evidence[i]);
    jg_style_paragraph(out, style, jg_buffer_text(&line));
    jg_buffer_clear(&line);
    jg_buffer_printf(&line, "Try: %s", finding->suggestion);
    jg_style_paragraph(out, style, jg_buffer_text(&line));
}

static void add_findings(struct jg_buffer *out, const struct jg_style *style,
                         const struct jg_job *job, bool in_full)
{
    const struct jg_finding *findings = JG_ITEMS(&job->findings, struct jg_finding);
    size_t count = JG_ITEM_COUNT(&job->findings, struct jg_finding);
    size_t detailed = in_full || count <= FINDINGS_IN_FULL + 1 ? count : FINDINGS_IN_FULL;
    for (size_t i = 0; i < count && i < detailed + FINDINGS_IN_BRIEF; i++) {
        if (i <= detailed)
            jg_buffer_add_byte(out, '\n');
        jg_style_tone(out, style, JG_DOUBTFUL);
        jg_style_paragraph(out, style, findings[i].message);
        jg_style_tone(out, style, JG_PLAIN);
        if (i < detailed)
            add_details(out, style, &findings[i], job);
    }
    if (detailed < count)
        jg_buffer_printf(out, "  `jobgauge report -p` has all %zu findings in full.\n", count);
}

/* The first alert of each of the latest few names. */
static void list_alerts(struct jg_buffer *lines, const struct jg_job *job)
{
    const struct jg_alert *shown[ALERT_ROWS];
    size_t count = 0;
    JG_EACH_ITEM (alert, &job->alerts, const struct jg_alert) {
        bool repeats = !alert->actions[0] && (strcmp(alert->level, "info") == 0 ||
                                              jg_findings_cover_alert(&job->findings, alert));
        for (size_t i = 0; i < count; i++)
            repeats |= strcmp(shown[i]->name, alert->name) == 0;
        if (!repeats && count == ALERT_ROWS)
            memmove(shown, shown + 1, --count * sizeof(const struct jg_alert *));
        if (!repeats)
            shown[count++] = alert;
    }
    for (size_t i = 0; i < count; i++) {
        jg_buffer_add_text(lines, "At ");
        jg_describe_alert_time(lines, shown[i], job);
        jg_buffer_printf(lines, ", %s: ", shown[i]->name);
        if (strcmp(shown[i]->name, "stalled") == 0 && shown[i]->actions[0])
            jg_buffer_printf(lines, "jobgauge %s.",
                             shown[i]->actions); /* the finding has the rest */
        else
            jg_describe_alert(lines, shown[i]);
        jg_buffer_add_byte(lines, '\0');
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
                          const struct jg_job *job, bool in_full)
{
    JG_AUTO_BUFFER lines = {0};
    jg_list_evidence(&lines, job);
    jg_buffer_add(&lines, job->caveats.data, job->caveats.size);
    add_paragraphs(out, style, &lines);
    add_findings(out, style, job, in_full);
    jg_buffer_clear(&lines);
    list_alerts(&lines, job);
    add_paragraphs(out, style, &lines);
}

void jg_view_traceback(struct jg_buffer *out, const struct jg_failure *failure)
{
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
