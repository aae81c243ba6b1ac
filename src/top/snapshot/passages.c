#include "top/snapshot/passages.h"

#include "analysis/job/caveats.h"
#include "base/clock.h"
#include "base/text.h"
#include "views/model/code.h"
#include "views/model/request.h"
#include "views/model/request_notes.h"
#include "views/model/sentences.h"

enum {
    COMMAND_CHARACTERS = 200,
    MOST_PLACES = 8,
};

#define LEAST_PLACE_SHARE 0.01

static void add(struct jg_buffer *passages, struct jg_passage passage, const char *format, ...)
    JG_PRINTF(3);

static void add(struct jg_buffer *passages, struct jg_passage passage, const char *format, ...)
{
    JG_FORMAT_INTO(passage.text, format);
    jg_buffer_add(passages, &passage, sizeof passage);
}

static struct jg_passage labelled(const char *label, enum jg_tone ink)
{
    struct jg_passage passage = {.label_ink = ink};
    jg_text_copy(passage.label, sizeof passage.label, label);
    return passage;
}

static const struct jg_passage detail = {.indent = 2};

static void begin_section(struct jg_buffer *passages, const char *title, enum jg_tone ink,
                          const char *remark)
{
    struct jg_passage heading = labelled(title, ink);
    heading.ink = JG_FAINT;
    if (passages->size > 0)
        add(passages, detail, "%s", "");
    add(passages, heading, "%s", remark);
}

static void add_outcome(struct jg_snapshot *snapshot, const struct jg_job *job)
{
    jg_describe_command(&snapshot->command, job->details.start, COMMAND_CHARACTERS);
    jg_describe_verdict(&snapshot->verdict, job);
    jg_describe_last_phase(&snapshot->phase, &job->outcome);
    if (snapshot->is_focused)
        jg_buffer_add_text(&snapshot->place, jg_rank_label(job->lead).text);
    else
        jg_describe_place(&snapshot->place, job);
    snapshot->ink = jg_outcome_tone(job->outcome.kind);
    begin_section(&snapshot->findings, "Verdict", JG_BOLD, "");
    add(&snapshot->findings, (struct jg_passage){.indent = 2, .ink = snapshot->ink}, "%.300s %s.",
        jg_buffer_text(&snapshot->command), jg_buffer_text(&snapshot->verdict));
    JG_AUTO_BUFFER where = {0};
    jg_describe_where(&where, job);
    if (where.size > 0)
        add(&snapshot->findings, detail, "%s", where.data);
    JG_AUTO_BUFFER evidence = {0};
    jg_list_evidence(&evidence, job);
    JG_EACH_STRING (sentence, &evidence)
        add(&snapshot->findings, detail, "%s", sentence);
    if (evidence.size > 0 && (snapshot->ink == JG_BAD || snapshot->ink == JG_DOUBTFUL))
        add(&snapshot->notices, labelled("Why", snapshot->ink), "%s", evidence.data);
    if (where.size > 0)
        add(&snapshot->notices, labelled("Where", snapshot->ink), "%s", where.data);
}

/* The latest first. */
static void add_alerts(struct jg_snapshot *snapshot, const struct jg_job *job)
{
    for (size_t i = JG_ITEM_COUNT(&job->alerts, struct jg_alert); i > 0; i--) {
        const struct jg_alert *alert = &JG_ITEMS(&job->alerts, struct jg_alert)[i - 1];
        enum jg_tone tone = jg_alert_tone(alert);
        JG_AUTO_BUFFER when = {0};
        JG_AUTO_BUFFER message = {0};
        jg_buffer_add_text(&when, "at ");
        jg_describe_alert_time(&when, alert, job);
        jg_describe_alert(&message, alert);
        if (tone != JG_INFO && snapshot->alert_times.size == 0)
            add(&snapshot->notices, labelled("Alert", tone), "%s %s: %s", alert->name,
                jg_buffer_text(&when), alert->message);
        if (tone != JG_INFO)
            jg_buffer_add(&snapshot->alert_times, &(double){jg_seconds(alert->time_us)},
                          sizeof(double));
        jg_buffer_printf(&when, ", %s", alert->level);
        begin_section(&snapshot->alerts, alert->name, tone, jg_buffer_text(&when));
        add(&snapshot->alerts, detail, "%s", jg_buffer_text(&message));
    }
}

static void add_findings(struct jg_snapshot *snapshot, const struct jg_job *job)
{
    JG_EACH_ITEM (finding, &job->findings, const struct jg_finding) {
        JG_AUTO_BUFFER span = {0};
        jg_describe_finding_span(&span, finding, job);
        begin_section(&snapshot->findings, finding->name, JG_DOUBTFUL, jg_buffer_text(&span));
        add(&snapshot->findings, (struct jg_passage){.indent = 2, .ink = JG_BOLD}, "%s",
            finding->message);
        for (int i = 0; i < finding->evidence_count; i++)
            add(&snapshot->findings, detail, "%s", finding->evidence[i]);
        add(&snapshot->findings, (struct jg_passage){.indent = 2, .ink = JG_INFO}, "%s",
            finding->suggestion);
        add(&snapshot->notices, labelled("Finding", JG_DOUBTFUL), "%s", finding->message);
        snapshot->finding_count++;
    }
    if (snapshot->finding_count == 0)
        begin_section(&snapshot->findings, "Findings", JG_BOLD,
                      snapshot->is_running ? "none so far" : "none");
}

/* "42%  1.20 s  train.py:9 in step (Waiting 3%, CPU time 1.16 s)" */
static void add_place(struct jg_snapshot *snapshot, const struct jg_table *table,
                      const struct jg_row *row)
{
    enum {
        LINE,
        TIME,
        SHARE,
        FIRST_DETAIL
    };
    struct jg_passage passage = detail;
    snprintf(passage.label, sizeof passage.label, "%4s %8s", jg_table_text_of(table, row, SHARE),
             jg_table_text_of(table, row, TIME));
    JG_AUTO_BUFFER details = {0};
    for (int i = FIRST_DETAIL; table->columns[i].title; i++) {
        if (row->cells[i].key > 0)
            jg_buffer_printf(&details, "%s%s %s", details.size ? ", " : " (",
                             table->columns[i].title, jg_table_text_of(table, row, i));
    }
    add(&snapshot->findings, passage, "%s%s%s", jg_table_text_of(table, row, LINE),
        jg_buffer_text(&details), details.size ? ")" : "");
}

static void add_code(struct jg_snapshot *snapshot, const struct jg_job *job)
{
    JG_AUTO_BUFFER peak = {0};
    jg_describe_peak_lines(&peak, job);
    JG_AUTO_TABLE places = jg_table_of_places(job, MOST_PLACES, LEAST_PLACE_SHARE);
    if (peak.size == 0 && jg_table_count(&places) == 0)
        return;
    begin_section(&snapshot->findings, "Python", JG_BOLD, "where memory and time went");
    if (peak.size > 0) {
        add(&snapshot->findings, detail, "%s", peak.data);
        add(&snapshot->notices, labelled("Peak", JG_BOLD), "%s", peak.data);
    }
    for (size_t i = 0; i < jg_table_count(&places); i++)
        add_place(snapshot, &places, &JG_ITEMS(&places.rows, struct jg_row)[i]);
}

static void add_advice(struct jg_snapshot *snapshot, const struct jg_job *job)
{
    JG_AUTO_BUFFER request = {0};
    JG_AUTO_BUFFER margins = {0};
    jg_describe_request(&request, job);
    jg_describe_margins(&margins, job);
    if (request.size == 0)
        return;
    begin_section(&snapshot->findings, jg_request_heading(job), JG_BOLD, jg_buffer_text(&margins));
    for (char *rest = request.data, *line; (line = strsep(&rest, "\n"));)
        add(&snapshot->findings, detail, "%s", line);
    JG_AUTO_BUFFER notes = {0};
    jg_list_request_notes(&notes, job);
    JG_EACH_STRING (note, &notes)
        add(&snapshot->findings, detail, "%s", note);
}

/* The first screen tells only of recordings that are damaged or left out. */
static void add_caveats(struct jg_snapshot *snapshot, const struct jg_job *job)
{
    JG_AUTO_BUFFER damage = {0};
    jg_describe_damage(&damage, &job->details.damage);
    if (damage.size > 0)
        add(&snapshot->notices, labelled("Note", JG_DOUBTFUL), "%s", damage.data);
    else if (job->complaints.size > 0)
        add(&snapshot->notices, labelled("Note", JG_DOUBTFUL), JG_LEFT_OUT_FORMAT,
            job->complaints.data);
    if (job->caveats.size > 0)
        begin_section(&snapshot->findings, "Notes", JG_BOLD, "");
    JG_EACH_STRING (caveat, &job->caveats)
        add(&snapshot->findings, detail, "%s", caveat);
}

static void add_traceback(struct jg_snapshot *snapshot, const struct jg_failure *failure)
{
    if (!failure || failure->traceback.size == 0)
        return;
    begin_section(&snapshot->findings, "Traceback", JG_BOLD, "");
    for (const char *line = jg_buffer_text(&failure->traceback); *line;) {
        size_t length = strcspn(line, "\n");
        add(&snapshot->findings, detail, "%.*s", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

void jg_snapshot_add_passages(struct jg_snapshot *snapshot, const struct jg_job *job)
{
    add_outcome(snapshot, job);
    add_alerts(snapshot, job);
    add_findings(snapshot, job);
    add_code(snapshot, job);
    add_advice(snapshot, job);
    add_caveats(snapshot, job);
    add_traceback(snapshot, job->outcome.failure);
}
