#include "views/findings.h"

#include "analysis/job/job.h"
#include "base/units.h"

enum {
    TOLD_IN_FULL = 2,
    TOLD_IN_BRIEF = 3,
};

static void add_when_and_where(struct jg_buffer *line, const struct jg_finding *finding,
                               const struct jg_summary *summary)
{
    size_t ranks = JG_ITEM_COUNT(&finding->ranks, int64_t);
    jg_buffer_printf(line, "From %s to %s",
                     finding->start_seconds == 0 ? "the start"
                                                 : jg_format_duration(finding->start_seconds).text,
                     jg_format_duration(finding->end_seconds).text);
    if (summary->job->outer_count > 1 && ranks > 0) {
        jg_buffer_printf(line, ", in rank%s ", ranks == 1 ? "" : "s");
        jg_describe_ranks(line, JG_ITEMS(&finding->ranks, int64_t), ranks, (int64_t)ranks);
    }
    jg_buffer_add_byte(line, '.');
}

static void add_details(struct jg_buffer *out, const struct jg_style *style,
                        const struct jg_finding *finding, const struct jg_summary *summary)
{
    JG_AUTO_BUFFER line = {0};
    add_when_and_where(&line, finding, summary);
    for (int i = 0; i < finding->evidence_count; i++)
        jg_buffer_printf(&line, " %s", finding->evidence[i]);
    jg_style_paragraph(out, style, jg_buffer_text(&line));
    jg_buffer_clear(&line);
    jg_buffer_printf(&line, "Try: %s", finding->suggestion);
    jg_style_paragraph(out, style, jg_buffer_text(&line));
}

void jg_view_findings_text(struct jg_buffer *out, const struct jg_style *style,
                           const struct jg_summary *summary, bool in_full)
{
    const struct jg_finding *findings = JG_ITEMS(&summary->findings, struct jg_finding);
    size_t count = JG_ITEM_COUNT(&summary->findings, struct jg_finding);
    size_t detailed = in_full || count <= TOLD_IN_FULL + 1 ? count : TOLD_IN_FULL;
    for (size_t i = 0; i < count && i < detailed + TOLD_IN_BRIEF; i++) {
        if (i <= detailed)
            jg_buffer_add_byte(out, '\n');
        jg_style_ink(out, style, JG_DOUBTFUL);
        jg_style_paragraph(out, style, findings[i].message);
        jg_style_ink(out, style, JG_PLAIN);
        if (i < detailed)
            add_details(out, style, &findings[i], summary);
    }
    if (detailed < count)
        jg_buffer_printf(out, "  `jobgauge report -p` has all %zu findings in full.\n", count);
}

void jg_view_findings_json(struct jg_json *json, const struct jg_summary *summary)
{
    jg_json_open(json, "findings", '[');
    JG_EACH_ITEM (finding, &summary->findings, const struct jg_finding) {
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "name", finding->name);
        jg_json_string(json, "message", finding->message);
        jg_json_open(json, "evidence", '[');
        for (int i = 0; i < finding->evidence_count; i++)
            jg_json_string(json, NULL, finding->evidence[i]);
        jg_json_close(json, ']');
        jg_json_string(json, "suggestion", finding->suggestion);
        jg_json_number(json, "start_seconds", finding->start_seconds);
        jg_json_number(json, "end_seconds", finding->end_seconds);
        jg_json_number(json, "cost_percent", finding->cost_percent);
        jg_json_open(json, "ranks", '[');
        JG_EACH_ITEM (rank, &finding->ranks, const int64_t)
            jg_json_integer(json, NULL, *rank);
        jg_json_close(json, ']');
        jg_json_name(json, "device", finding->device);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}
