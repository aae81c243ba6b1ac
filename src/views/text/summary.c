#include "views/text/summary.h"

#include "base/text.h"
#include "views/model/code.h"
#include "views/model/meters.h"
#include "views/model/request.h"
#include "views/model/request_notes.h"
#include "views/model/sentences.h"
#include "views/model/tables.h"
#include "views/text/columns.h"
#include "views/text/explanations.h"
#include "views/text/sparkline.h"

enum {
    COMMAND_CHARACTERS = 72,
    LABEL_COLUMNS = 9,
    FIGURE_COLUMNS = 46,
    SPARKLINE_COLUMNS = 24,
    PROCESS_ROWS = 5,
    PROCESS_ROWS_WITH_FINDINGS = 2,
    PHASE_ROWS = 8,
    GAUGE_ROWS = 4,
    STEP_ROWS = 8,
    PLACE_ROWS = 3,
    PLACE_ROWS_IN_FULL = 20,
};

/* A shorter job has too few samples to draw. If it is small too, and nobody limits it, nobody will
 * request anything for it. */
#define BRIEF_SECONDS 0.5
#define SMALL_BYTES (32.0 * JG_MIB)
/* The summary lists the lines that took this share of the time, in a job of this length. */
#define LEAST_PLACE_SHARE 0.05
#define PROFILED_SECONDS 1.0

static void add_headline(struct jg_buffer *out, const struct jg_style *style,
                         const struct jg_job *job)
{
    jg_style_tone(out, style, JG_BOLD);
    jg_describe_subject(out, job, COMMAND_CHARACTERS);
    jg_buffer_add_byte(out, ' ');
    jg_style_tone(out, style, jg_outcome_tone(job->outcome.kind));
    jg_describe_verdict(out, job);
    jg_style_tone(out, style, JG_PLAIN);
    jg_buffer_add_byte(out, '\n');
    JG_AUTO_BUFFER where = {0};
    jg_describe_where(&where, job);
    if (where.size > 0)
        jg_style_paragraph(out, style, where.data);
}

static void add_labels(struct jg_buffer *out, const struct jg_style *style,
                       const struct jg_labels *labels)
{
    JG_AUTO_BUFFER line = {0};
    jg_buffer_add_text(&line, labels->name);
    JG_EACH_STRING (pair, &labels->pairs)
        jg_buffer_printf(&line, "%s%s", line.size ? ", " : "", pair);
    if (line.size > 0)
        jg_style_paragraph(out, style, line.data);
}

static void add_meter(struct jg_buffer *out, const struct jg_style *style, const struct jg_job *job,
                      const struct jg_meter *meter)
{
    if (meter->continues) {
        jg_buffer_add_text(out, ", ");
    } else {
        jg_buffer_add_byte(out, '\n');
        jg_style_tone(out, style, JG_BOLD);
        jg_buffer_printf(out, "  %-*s ", LABEL_COLUMNS - 1, meter->label);
        jg_style_tone(out, style, JG_PLAIN);
    }
    size_t used = jg_text_add_printable(out, jg_meter_text(meter, false).text, SIZE_MAX);
    used += jg_text_add_printable(out, used && meter->details[0] ? ", " : "", SIZE_MAX);
    used += jg_text_add_printable(out, meter->details, SIZE_MAX);
    int room = style->columns - 2 - LABEL_COLUMNS - FIGURE_COLUMNS - 1;
    if (meter->metric != JG_METRIC_COUNT && job->rank_count == 1 && style->fancy &&
        used < FIGURE_COLUMNS && room >= SPARKLINE_COLUMNS / 3 &&
        job->totals.wall_seconds >= BRIEF_SECONDS)
        jg_sparkline_draw(out, style, job, meter->metric, FIGURE_COLUMNS - (int)used,
                          (int)jg_min(room, SPARKLINE_COLUMNS));
}

static void add_meters(struct jg_buffer *out, const struct jg_style *style,
                       const struct jg_job *job)
{
    JG_AUTO_BUFFER meters = {0};
    jg_meters_make(&meters, job,
                   &(struct jg_meter_choice){.most_gpus = job->rank_count > 1 ? 1 : SIZE_MAX});
    JG_EACH_ITEM (meter, &meters, const struct jg_meter)
        add_meter(out, style, job, meter);
    jg_buffer_add_byte(out, '\n');
}

/* And frees it. */
static void add_table(struct jg_buffer *out, const struct jg_style *style, struct jg_table table)
{
    if (jg_table_count(&table) > 0) {
        jg_buffer_add_byte(out, '\n');
        jg_columns_print(out, style, &table, "  ");
        if (table.left_out > 0)
            jg_buffer_printf(out, "  and %zu more, which `jobgauge report -p` shows\n",
                             table.left_out);
        if (table.remark[0]) {
            jg_style_tone(out, style, JG_FAINT);
            jg_style_paragraph(out, style, table.remark);
            jg_style_tone(out, style, JG_PLAIN);
        }
    }
    jg_table_free(&table);
}

static void add_code(struct jg_buffer *out, const struct jg_style *style, const struct jg_job *job,
                     bool is_full)
{
    JG_AUTO_BUFFER peak = {0};
    jg_describe_peak_lines(&peak, job);
    if (peak.size > 0) {
        jg_buffer_add_byte(out, '\n');
        jg_style_paragraph(out, style, peak.data);
    }
    if (is_full)
        add_table(out, style, jg_table_of_places(job, PLACE_ROWS_IN_FULL, 0));
    else if (job->totals.wall_seconds >= PROFILED_SECONDS)
        add_table(out, style, jg_table_of_places(job, PLACE_ROWS, LEAST_PLACE_SHARE));
}

static void add_tables(struct jg_buffer *out, const struct jg_style *style,
                       const struct jg_job *job, bool is_full)
{
    size_t process_rows = job->findings.size > 0 ? PROCESS_ROWS_WITH_FINDINGS : PROCESS_ROWS;
    add_table(out, style, is_full ? jg_table_of_ranks(job, JG_WHOLE_RUN) : jg_table_of_spread(job));
    if (is_full)
        add_table(out, style, jg_table_of_hosts(job));
    add_table(out, style, jg_table_of_phases(job, false, is_full ? SIZE_MAX : PHASE_ROWS));
    add_table(out, style, jg_table_of_functions(job, is_full ? SIZE_MAX : PHASE_ROWS));
    add_table(out, style, jg_table_of_gauges(job, is_full ? SIZE_MAX : GAUGE_ROWS));
    add_table(out, style, jg_table_of_process_names(job, is_full ? SIZE_MAX : process_rows));
    if (is_full)
        add_table(out, style, jg_table_of_processes(job));
}

void jg_view_advice(struct jg_buffer *out, const struct jg_style *style, const struct jg_job *job)
{
    JG_AUTO_BUFFER request = {0};
    jg_describe_request(&request, job);
    bool is_trifle = job->totals.wall_seconds < BRIEF_SECONDS &&
                     job->totals.tree.peak_bytes < SMALL_BYTES && !jg_limits_memory(&job->limits) &&
                     !job->lead->allocation.scheduler[0];
    JG_AUTO_BUFFER notes = {0};
    jg_list_request_notes(&notes, job);
    if (request.size + notes.size == 0 || is_trifle)
        return;
    jg_buffer_add_byte(out, '\n');
    if (request.size > 0) {
        jg_buffer_printf(out, "  %s (", jg_request_heading(job));
        jg_describe_margins(out, job);
        jg_buffer_add_text(out, "):\n");
        jg_style_tone(out, style, JG_BOLD);
        /* sbatch and qsub pass over a directive that is indented. */
        jg_buffer_add_text(out, request.data);
        jg_style_tone(out, style, JG_PLAIN);
        jg_buffer_add_byte(out, '\n');
    }
    JG_EACH_STRING (note, &notes)
        jg_style_paragraph(out, style, note);
}

void jg_view_text(struct jg_buffer *out, const struct jg_style *style, const struct jg_job *job,
                  enum jg_text_detail detail)
{
    add_headline(out, style, job);
    add_labels(out, style, job->details.labels);
    add_meters(out, style, job);
    add_code(out, style, job, detail == JG_IN_FULL);
    add_tables(out, style, job, detail == JG_IN_FULL);
    jg_view_explanations(out, style, job, detail == JG_IN_FULL);
    if (detail != JG_AS_IT_ENDS)
        jg_view_traceback(out, job->outcome.failure);
    /* A log has the summaries of the other steps already. */
    if (detail != JG_AS_IT_ENDS)
        add_table(out, style, jg_table_of_steps(job, detail == JG_IN_FULL ? SIZE_MAX : STEP_ROWS));
    jg_view_advice(out, style, job);
}

void jg_view_recordings(struct jg_buffer *out, const struct jg_job *job)
{
    JG_AUTO_BUFFER paths = {0};
    jg_describe_recordings(&paths, job);
    jg_buffer_add_text(out, "\n  Recorded in ");
    jg_text_add_printable(out, jg_buffer_text(&paths), SIZE_MAX);
    jg_buffer_add_byte(out, '\n');
}
