#include "views/page/model.h"

#include "views/model/meters.h"
#include "views/model/request.h"
#include "views/model/sentences.h"
#include "views/model/tables.h"
#include "views/page/numbers.h"

enum {
    COMMAND_CHARACTERS = 96,
    WHOLE_COMMAND_CHARACTERS = 4000,
    KEY_DIGITS = 7,
    BAR_DIGITS = 2
};

/* The names of colours in web/styles/base.css. */
static const char *const tones[JG_INFO + 1] = {
    [JG_GOOD] = "good", [JG_DOUBTFUL] = "warning", [JG_BAD] = "critical", [JG_INFO] = "info"};
static const char *const hues[] = {[JG_HUE_MEMORY] = "memory",
                                   [JG_HUE_CPU] = "cpu",
                                   [JG_HUE_GPU] = "gpu",
                                   [JG_HUE_OTHER] = "second"};

const char *jg_page_tone(enum jg_tone tone)
{
    return tones[tone];
}

static void put_meter(struct jg_json *json, const struct jg_meter *meter)
{
    bool is_main = meter->prominence == JG_METER_MAIN;
    jg_json_open(json, NULL, '{');
    jg_json_bool(json, "is_main", is_main);
    jg_json_string(json, "label", meter->label);
    jg_json_string(json, "value", meter->value.text);
    jg_json_string(json, "text", jg_meter_text(meter, meter->limit_is_for_scale && is_main).text);
    jg_json_string(json, "details", meter->details);
    jg_json_number(json, "share", meter->share);
    jg_json_string(json, "colour", meter->tone == JG_PLAIN ? hues[meter->hue] : tones[meter->tone]);
    jg_json_close(json, '}');
}

static void put_text(struct jg_json *json, const char *key, struct jg_buffer *text)
{
    jg_json_string(json, key, jg_buffer_text(text));
    jg_buffer_clear(text);
}

static void put_headline(struct jg_json *json, const struct jg_job *job)
{
    JG_AUTO_BUFFER text = {0};
    jg_json_open(json, "headline", '{');
    jg_describe_subject(&text, job, COMMAND_CHARACTERS);
    put_text(json, "command", &text);
    jg_describe_command(&text, job->details.start, WHOLE_COMMAND_CHARACTERS);
    put_text(json, "whole_command", &text);
    jg_describe_verdict(&text, job);
    put_text(json, "verdict", &text);
    jg_json_string(json, "tone", tones[jg_outcome_tone(job->outcome.kind)]);
    jg_describe_place(&text, job);
    put_text(json, "place", &text);
    jg_describe_recordings(&text, job);
    put_text(json, "recordings", &text);
    jg_json_string(json, "request_heading", jg_request_heading(job));
    jg_describe_margins(&text, job);
    put_text(json, "margins", &text);
    jg_list_evidence(&text, job);
    jg_json_open(json, "evidence", '[');
    JG_EACH_STRING (sentence, &text)
        jg_json_string(json, NULL, sentence);
    jg_json_close(json, ']');
    JG_AUTO_BUFFER meters = {0};
    jg_meters_make(&meters, job, &(struct jg_meter_choice){.most_gpus = 1});
    jg_json_open(json, "meters", '[');
    JG_EACH_ITEM (meter, &meters, const struct jg_meter)
        put_meter(json, meter);
    jg_json_close(json, ']');
    jg_json_close(json, '}');
}

static void put_column(struct jg_json *json, const struct jg_table *table, int index)
{
    const struct jg_column *column = &table->columns[index];
    bool is_bar = column->kind == JG_COLUMN_BAR;
    JG_AUTO_BUFFER keys = {0};
    jg_json_open(json, NULL, '{');
    jg_json_string(json, is_bar ? "bar" : "title", is_bar ? hues[column->hue] : column->title);
    jg_json_open(json, "texts", '[');
    JG_EACH_ITEM (row, &table->rows, const struct jg_row) {
        if (!is_bar)
            jg_json_name(json, NULL, jg_table_text_of(table, row, index));
        jg_buffer_add(&keys, &row->cells[index].key, sizeof(double));
    }
    jg_json_close(json, ']');
    json->out->failed |= keys.failed;
    if (is_bar || column->kind == JG_COLUMN_NUMBER)
        jg_page_put_numbers(json, "keys", JG_ITEMS(&keys, double), JG_ITEM_COUNT(&keys, double),
                            is_bar ? BAR_DIGITS : KEY_DIGITS);
    jg_json_close(json, '}');
}

/* Column by column, which is shorter. It frees the table. */
static void put_table(struct jg_json *json, const char *title, struct jg_table table)
{
    json->out->failed |= table.text.failed;
    jg_json_open(json, title, '{');
    jg_json_name(json, "remark", table.remark);
    jg_json_integer(json, "left_out", (int64_t)table.left_out);
    jg_json_open(json, "rows", '[');
    JG_EACH_ITEM (row, &table.rows, const struct jg_row) {
        jg_json_open(json, NULL, '{');
        jg_json_integer(json, "id", row->id);
        if (tones[row->tone])
            jg_json_string(json, "tone", tones[row->tone]);
        if (row->guide[0])
            jg_json_integer(json, "depth", (int64_t)strlen(row->guide));
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
    jg_json_open(json, "columns", '[');
    for (int i = 0; table.columns[i].title; i++) {
        if (!jg_table_column_is_empty(&table, i))
            put_column(json, &table, i);
    }
    jg_json_close(json, ']');
    jg_json_close(json, '}');
    jg_table_free(&table);
}

void jg_page_put_model(struct jg_json *json, const struct jg_job *job)
{
    put_headline(json, job);
    jg_json_open(json, "tables", '{');
    put_table(json, "Alerts", jg_table_of_alerts(job));
    put_table(json, "Phases", jg_table_of_phases(job, false, SIZE_MAX));
    put_table(json, "Functions", jg_table_of_functions(job, SIZE_MAX));
    put_table(json, "GPUs", jg_table_of_gpus(job, JG_WHOLE_RUN, JG_PAGE_MOST_GPUS));
    put_table(json, "Steps", jg_table_of_steps(job, SIZE_MAX));
    put_table(json, "Hosts", jg_table_of_hosts(job));
    put_table(json, "Ranks", jg_table_of_ranks(job, JG_WHOLE_RUN));
    put_table(json, "Processes by name", jg_table_of_process_names(job, SIZE_MAX));
    put_table(json, "Processes", jg_table_of_processes(job));
    put_table(json, "Gauges", jg_table_of_gauges(job, SIZE_MAX));
    jg_json_close(json, '}');
}
