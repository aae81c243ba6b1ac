/* What is said of the job in sentences: its verdict, findings, alerts and advice. */
#include <stdarg.h>
#include <stdio.h>

#include "analysis/job/caveats.h"
#include "base/clock.h"
#include "base/text.h"
#include "top/snapshot/parts.h"
#include "views/advice.h"
#include "views/text.h"
#include "views/verdict.h"

enum {
    COMMAND_CHARACTERS = 200
};

static void say(struct jg_buffer *passages, struct jg_passage passage, const char *format, ...)
    JG_PRINTF(3);

static void say(struct jg_buffer *passages, struct jg_passage passage, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(passage.text, sizeof passage.text, format, arguments);
    va_end(arguments);
    jg_buffer_add(passages, &passage, sizeof passage);
}

static struct jg_passage labelled(const char *label, enum jg_ink ink)
{
    struct jg_passage passage = {.label_ink = ink};
    jg_text_copy(passage.label, sizeof passage.label, label);
    return passage;
}

static const struct jg_passage detail = {.indent = 2};

static void begin_section(struct jg_buffer *passages, const char *title, enum jg_ink ink,
                          const char *remark)
{
    struct jg_passage heading = labelled(title, ink);
    heading.ink = JG_FAINT;
    if (passages->size > 0)
        say(passages, detail, "%s", "");
    say(passages, heading, "%s", remark);
}

static void name_place(const struct jg_stage *stage)
{
    const struct jg_job *job = stage->job;
    const struct jg_digest *digest = job->summary.digest;
    struct jg_buffer *place = &stage->snapshot->place;
    if (digest->allocation.job_id[0] && digest->allocation.scheduler[0])
        jg_buffer_printf(place, "%s %.20s, ", jg_scheduler_title(digest->allocation.scheduler),
                         digest->allocation.job_id);
    if (stage->snapshot->is_focused) {
        jg_buffer_add_text(place, jg_rank_label(job->lead).text);
        return;
    }
    if (stage->count > 1)
        jg_buffer_printf(place, "%zu %s on ", stage->count,
                         jg_known(job->lead->ranks) ? "ranks" : "workers");
    if (job->host_count > 1)
        jg_buffer_printf(place, "%zu hosts", job->host_count);
    else
        jg_buffer_add_text(place, digest->start.host);
}

static void name_phase(const struct jg_stage *stage)
{
    const struct jg_outcome *outcome = &stage->job->summary.outcome;
    const struct jg_digest *digest = stage->job->summary.digest;
    struct jg_buffer *phase = &stage->snapshot->phase;
    for (int i = 0; i < outcome->phase_count; i++)
        jg_buffer_printf(phase, "%s%s", i ? " > " : "", outcome->phases[i]);
    JG_EACH_ITEM (span, &digest->marks.open, const struct jg_span_row) {
        double seconds = jg_seconds(jg_digest_wall_us(digest)) - jg_real(span->start_ns) / 1e9;
        if (outcome->phase_count > 0 && span->name == outcome->phases[outcome->phase_count - 1] &&
            span->end_ns < 0 && seconds >= 0)
            jg_buffer_printf(phase, ", for %s", jg_format_duration(seconds).text);
    }
}

static void tell_outcome(const struct jg_stage *stage)
{
    struct jg_snapshot *snapshot = stage->snapshot;
    const struct jg_summary *summary = &stage->job->summary;
    const struct jg_outcome *outcome = &summary->outcome;
    jg_view_command(&snapshot->command, &summary->digest->start, COMMAND_CHARACTERS);
    jg_view_verdict(&snapshot->verdict, summary);
    snapshot->ink = outcome->kind == JG_OUTCOME_SUCCESS || outcome->kind == JG_OUTCOME_RUNNING
                        ? JG_GOOD
                    : outcome->kind == JG_OUTCOME_UNKNOWN ? JG_DOUBTFUL
                                                          : JG_BAD;
    begin_section(&snapshot->findings, "Verdict", JG_BOLD, "");
    say(&snapshot->findings, (struct jg_passage){.indent = 2, .ink = snapshot->ink}, "%.300s %s.",
        jg_buffer_text(&snapshot->command), jg_buffer_text(&snapshot->verdict));
    for (int i = 0; i < outcome->evidence_count; i++) {
        if (i == outcome->obvious_evidence)
            continue;
        say(&snapshot->findings, detail, "%s", outcome->evidence[i]);
        if (snapshot->ink != JG_GOOD && snapshot->notices.size == 0)
            say(&snapshot->notices, labelled("Why", snapshot->ink), "%s", outcome->evidence[i]);
    }
}

static void tell_findings(const struct jg_stage *stage)
{
    struct jg_snapshot *snapshot = stage->snapshot;
    JG_EACH_ITEM (finding, &stage->job->summary.findings, const struct jg_finding) {
        char span[96] = "";
        if (!isnan(finding->start_seconds) && !isnan(finding->end_seconds))
            snprintf(span, sizeof span, "from %s to %s",
                     jg_format_duration(finding->start_seconds).text,
                     jg_format_duration(finding->end_seconds).text);
        begin_section(&snapshot->findings, finding->name, JG_DOUBTFUL, span);
        say(&snapshot->findings, (struct jg_passage){.indent = 2, .ink = JG_BOLD}, "%s",
            finding->message);
        for (int i = 0; i < finding->evidence_count; i++)
            say(&snapshot->findings, detail, "%s", finding->evidence[i]);
        say(&snapshot->findings, (struct jg_passage){.indent = 2, .ink = JG_CHART}, "%s",
            finding->suggestion);
        say(&snapshot->notices, labelled("Finding", JG_DOUBTFUL), "%s", finding->message);
        snapshot->finding_count++;
    }
    if (snapshot->finding_count == 0)
        begin_section(&snapshot->findings, "Findings", JG_BOLD,
                      snapshot->is_running ? "none so far" : "none");
}

static void tell_advice(const struct jg_stage *stage)
{
    const struct jg_summary *summary = &stage->job->summary;
    JG_AUTO_BUFFER request = {0};
    jg_view_request(&request, &summary->advice, summary->digest->allocation.scheduler);
    if (request.size == 0)
        return;
    begin_section(&stage->snapshot->findings, "Next time request", JG_BOLD,
                  summary->advice.is_lower_bound ? "at least" : "");
    say(&stage->snapshot->findings, detail, "%s", request.data);
}

static void tell_doubts(const struct jg_stage *stage, const struct jg_roster *roster)
{
    struct jg_snapshot *snapshot = stage->snapshot;
    const struct jg_summary *summary = &stage->job->summary;
    JG_AUTO_BUFFER doubts = {0};
    for (size_t i = 0; i < roster->count; i++) {
        if (roster->members[i]->problem.code)
            jg_buffer_add_string(&doubts, "A recording is left out: %s.",
                                 roster->members[i]->problem.text);
    }
    JG_AUTO_BUFFER damage = {0};
    jg_describe_damage(&damage, &summary->digest->reader.damage);
    if (damage.size > 0 || doubts.size > 0)
        say(&snapshot->notices, labelled("Note", JG_DOUBTFUL), "%s",
            damage.size > 0 ? damage.data : doubts.data);
    JG_EACH_STRING (caveat, &summary->caveats)
        jg_buffer_add_string(&doubts, "%s", caveat);
    if (doubts.size > 0)
        begin_section(&snapshot->findings, "Notes", JG_BOLD, "");
    JG_EACH_STRING (doubt, &doubts)
        say(&snapshot->findings, detail, "%s", doubt);
}

static void tell_traceback(const struct jg_stage *stage)
{
    const struct jg_failure *failure = stage->job->summary.outcome.failure;
    if (!failure || failure->traceback.size == 0)
        return;
    begin_section(&stage->snapshot->findings, "Traceback", JG_BOLD, "");
    for (const char *line = jg_buffer_text(&failure->traceback); *line;) {
        size_t length = strcspn(line, "\n");
        say(&stage->snapshot->findings, detail, "%.*s", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

/* The latest first. */
static void tell_alerts(const struct jg_stage *stage)
{
    struct jg_snapshot *snapshot = stage->snapshot;
    const struct jg_buffer *alerts = stage->job->summary.alerts;
    bool has_notice = false;
    snapshot->alert_count = JG_ITEM_COUNT(alerts, struct jg_alert);
    for (size_t i = snapshot->alert_count; i > 0; i--) {
        const struct jg_alert *alert = &JG_ITEMS(alerts, struct jg_alert)[i - 1];
        bool is_info = strcmp(alert->level, "info") == 0;
        enum jg_ink ink = is_info                                 ? JG_BOLD
                          : strcmp(alert->level, "critical") == 0 ? JG_BAD
                                                                  : JG_DOUBTFUL;
        double seconds = jg_seconds(alert->time_us);
        JG_AUTO_BUFFER when = {0};
        jg_buffer_printf(&when, "at %s", jg_format_duration(seconds).text);
        if (stage->count > 1 && jg_known(alert->rank))
            jg_buffer_printf(&when, " in rank %lld", (long long)alert->rank);
        if (!is_info && !has_notice)
            say(&snapshot->notices, labelled("Alert", ink), "%s %s: %s", alert->name,
                jg_buffer_text(&when), alert->message);
        has_notice |= !is_info;
        jg_buffer_printf(&when, ", %s", alert->level);
        begin_section(&snapshot->alerts, alert->name, ink, jg_buffer_text(&when));
        say(&snapshot->alerts, detail, "%s%s%s%s", alert->message,
            alert->actions[0] ? " jobgauge " : "", alert->actions, alert->actions[0] ? "." : "");
        if (!is_info)
            jg_buffer_add(&snapshot->alert_times, &seconds, sizeof seconds);
    }
}

void jg_stage_words(const struct jg_stage *stage, const struct jg_roster *roster)
{
    name_place(stage);
    name_phase(stage);
    tell_outcome(stage);
    tell_alerts(stage);
    tell_findings(stage);
    tell_advice(stage);
    tell_doubts(stage, roster);
    tell_traceback(stage);
}
