#include "views/text/comparison.h"

#include "base/text.h"
#include "views/model/place_changes.h"
#include "views/model/sentences.h"
#include "views/model/stack_notes.h"

enum {
    COMMAND_CHARACTERS = 40,
    NAME_CHARACTERS = 36,
    PHASE_FIGURES = 5,
    MOST_SHOWN_PLACES = 8,
};

static const struct jg_headline_info phase_figures[PHASE_FIGURES] = {
    {"count", "Calls", jg_format_count},
    {"wall_seconds", "Time", jg_format_duration},
    {"cpu_seconds", "CPU time", jg_format_duration},
    {"peak_memory_bytes", "Peak memory", jg_format_size},
    {"peak_gpu_memory_bytes", "Peak GPU memory", jg_format_size},
};

static const struct place_figure {
    const char *key;
    struct jg_headline_info figure;
    void (*list)(struct jg_buffer *changes, const struct jg_job *const pair[2]);
} place_figures[] = {
    {"time", {"seconds", "Time by line", jg_format_duration}, jg_list_time_changes},
    {"peak", {"added_bytes", "Peak memory by line", jg_format_size}, jg_list_peak_changes},
};

struct phase_pair {
    const char *name;
    double values[2][PHASE_FIGURES];
};

static struct phase_pair *find_pair(struct jg_buffer *pairs, const char *name)
{
    JG_EACH_ITEM (pair, pairs, struct phase_pair) {
        if (strcmp(pair->name, name) == 0)
            return pair;
    }
    struct phase_pair fresh = {name, {{0, NAN, NAN, NAN, NAN}, {0, NAN, NAN, NAN, NAN}}};
    return jg_buffer_push(pairs, &fresh, sizeof fresh);
}

/* Those of the first job in its order, then those that only the second has. */
static void pair_phases(struct jg_buffer *pairs, const struct jg_job *const jobs[2])
{
    for (int side = 0; side < 2; side++) {
        JG_EACH_ITEM (phase, &jobs[side]->phases, const struct jg_phase) {
            const double values[PHASE_FIGURES] = {phase->calls, phase->seconds, phase->cpu_seconds,
                                                  phase->peak_bytes, phase->gpu_peak_bytes};
            struct phase_pair *pair = find_pair(pairs, jg_name_or_others(phase->name));
            if (pair)
                memcpy(pair->values[side], values, sizeof values);
        }
    }
}

static void add_values(struct jg_table *table, const struct jg_headline_info *figure, double a,
                       double b)
{
    jg_table_add_text(table, figure->format(a).text);
    jg_table_add_text(table, figure->format(b).text);
    if (!(b > a || b < a))
        return;
    jg_table_add_cell(table, b - a, "%s%s", b > a ? "+" : "-",
                      figure->format(b > a ? b - a : a - b).text);
    if (a > 0)
        jg_table_add_cell(table, b / a, "%+.1f%%", 100 * (b - a) / a);
}

static void add_row(struct jg_table *table, const char *indent,
                    const struct jg_headline_info *figure, double a, double b)
{
    if (!(a > 0) && !(b > 0))
        return;
    jg_table_add_row(table, 0, JG_PLAIN, "");
    jg_table_add_cell(table, NAN, "%s%s", indent, figure->title);
    add_values(table, figure, a, b);
}

/* "train.py:14 in build (A: train.py:12)" */
static void describe_change(struct jg_buffer *text, const struct jg_job *const pair[2],
                            const struct jg_place_change *change)
{
    jg_stack a = change->places[0].stack, b = change->places[1].stack;
    const struct jg_stack_table *of_a = &pair[0]->code.table, *of_b = &pair[1]->code.table;
    jg_buffer_add_text(text, b ? jg_format_place(of_b, b).text : jg_format_place(of_a, a).text);
    if (!a || !b)
        jg_buffer_printf(text, " (only %c)", a ? 'A' : 'B');
    else if (strcmp(jg_format_line(of_a, a).text, jg_format_line(of_b, b).text) != 0)
        jg_buffer_printf(text, " (A: %s)", jg_format_line(of_a, a).text);
}

/* Returns whether any differ. */
static bool add_places(struct jg_document *document, const struct jg_job *const pair[2],
                       const struct place_figure *kind)
{
    const struct jg_column columns[] = {JG_TEXT(kind->figure.title, 0), JG_NUMBER("A", 0, NULL),
                                        JG_NUMBER("B", 0, NULL),        JG_NUMBER("B - A", 0, NULL),
                                        JG_NUMBER("Change", 0, NULL),   {0}};
    JG_AUTO_TABLE table = {.columns = columns};
    JG_AUTO_BUFFER changes = {0};
    kind->list(&changes, pair);
    size_t count = JG_ITEM_COUNT(&changes, struct jg_place_change);
    for (size_t i = 0; i < count && i < MOST_SHOWN_PLACES; i++) {
        const struct jg_place_change *change = &JG_ITEMS(&changes, struct jg_place_change)[i];
        JG_AUTO_BUFFER name = {0};
        describe_change(&name, pair, change);
        jg_table_add_row(&table, 0, JG_PLAIN, "");
        jg_table_add_users_text(&table, jg_buffer_text(&name));
        add_values(&table, &kind->figure, change->values[0], change->values[1]);
    }
    if (count > 0)
        jg_document_add_gap(document);
    jg_document_add_table(document, &table);
    if (count > MOST_SHOWN_PLACES)
        jg_document_add_paragraph(document, "and %zu more, which --json lists",
                                  count - MOST_SHOWN_PLACES);
    return count > 0;
}

static void add_code(struct jg_document *document, const struct jg_job *const pair[2])
{
    bool has_a = jg_job_has_stacks(pair[0]), has_b = jg_job_has_stacks(pair[1]), differs = false;
    for (size_t i = 0; i < JG_COUNT(place_figures); i++)
        differs |= add_places(document, pair, &place_figures[i]);
    if (differs || (!has_a && !has_b))
        return;
    jg_document_add_gap(document);
    if (has_a != has_b)
        jg_document_add_paragraph(document, "%c has no Python stacks, so lines are not compared.",
                                  has_a ? 'B' : 'A');
    else
        jg_document_add_paragraph(document,
                                  "The samples show no line of Python that clearly differs.");
}

/* A job's summary can hold many comparisons, without the commands that made them. */
static void add_heading(struct jg_document *document, const struct jg_job *const pair[2])
{
    jg_document_begin_line(document, JG_LINE_HEADING);
    for (int side = 0; side < 2; side++) {
        JG_AUTO_BUFFER recordings = {0};
        jg_describe_recordings(&recordings, pair[side]);
        jg_document_add_words(document, "%s", side ? " compared with " : "");
        jg_document_add_users_text(document, jg_buffer_text(&recordings));
    }
    jg_document_end_line(document);
}

static void add_job(struct jg_document *document, int letter, const struct jg_job *job)
{
    JG_AUTO_BUFFER command = {0};
    JG_AUTO_BUFFER verdict = {0};
    jg_describe_command(&command, job->details.start, COMMAND_CHARACTERS);
    jg_describe_verdict(&verdict, job);
    jg_document_begin_line(document, JG_LINE_PARAGRAPH);
    jg_document_add_words(document, "%c: ", letter);
    jg_document_add_users_text(document, jg_buffer_text(&command));
    jg_document_add_words(document, " ");
    if (jg_verdict_has_users_text(job))
        jg_document_add_users_text(document, jg_buffer_text(&verdict));
    else
        jg_document_add_words(document, "%s", jg_buffer_text(&verdict));
    jg_document_end_line(document);
}

void jg_view_comparison(struct jg_document *document, const struct jg_job *const pair[2])
{
    double values[2][JG_HEADLINES];
    if (document->is_markdown)
        add_heading(document, pair);
    for (int side = 0; side < 2; side++) {
        jg_headlines_find(values[side], pair[side]);
        add_job(document, 'A' + side, pair[side]);
    }
    static const struct jg_column columns[] = {
        JG_TEXT("Figure", 0),        JG_NUMBER("A", 0, NULL),      JG_NUMBER("B", 0, NULL),
        JG_NUMBER("B - A", 0, NULL), JG_NUMBER("Change", 0, NULL), {0}};
    JG_AUTO_TABLE table = {.columns = columns};
    for (int i = 0; i < JG_HEADLINES; i++)
        add_row(&table, "", &jg_headlines[i], values[0][i], values[1][i]);
    JG_AUTO_BUFFER phases = {0};
    pair_phases(&phases, pair);
    JG_EACH_ITEM (phase, &phases, const struct phase_pair) {
        JG_AUTO_BUFFER name = {0};
        jg_buffer_add_byte(&name, '"');
        jg_text_add_printable(&name, phase->name, NAME_CHARACTERS);
        jg_buffer_add_byte(&name, '"');
        jg_table_add_row(&table, 0, JG_PLAIN, "");
        jg_table_add_users_text(&table, jg_buffer_text(&name));
        for (int i = 0; i < PHASE_FIGURES; i++)
            add_row(&table, "  ", &phase_figures[i], phase->values[0][i], phase->values[1][i]);
    }
    document->is_indented = true;
    jg_document_add_gap(document);
    jg_document_add_table(document, &table);
    add_code(document, pair);
    for (int side = 0; side < 2; side++) {
        if (!jg_why_partial(pair[side]))
            continue;
        jg_document_add_gap(document);
        jg_document_add_paragraph(document,
                                  "%c %s, so its figures may be of less than a whole run.",
                                  'A' + side, jg_why_partial(pair[side]));
    }
    jg_document_finish(document);
}

static void put_figures(struct jg_json *json, const struct jg_headline_info *figures, int count,
                        const double *a, const double *b)
{
    for (int i = 0; i < count; i++) {
        jg_json_open(json, figures[i].key, '{');
        jg_json_number(json, "a", a[i]);
        jg_json_number(json, "b", b[i]);
        jg_json_number(json, "difference", b[i] - a[i]);
        jg_json_number(json, "percent", a[i] > 0 ? 100 * (b[i] - a[i]) / a[i] : NAN);
        jg_json_close(json, '}');
    }
}

static void put_line(struct jg_json *json, const char *key, const struct jg_job *job,
                     jg_stack stack)
{
    if (!stack) {
        jg_json_string(json, key, NULL);
        return;
    }
    struct jg_code_frame frame =
        jg_stack_top(&job->code.table, jg_stack_place(&job->code.table, stack));
    jg_json_open(json, key, '{');
    jg_json_string(json, "file", frame.file);
    jg_json_integer(json, "line", frame.line > 0 ? frame.line : JG_UNKNOWN);
    jg_json_string(json, "function", frame.function);
    jg_json_close(json, '}');
}

static void put_code(struct jg_json *json, const struct jg_job *const pair[2])
{
    if (!jg_job_has_stacks(pair[0]) || !jg_job_has_stacks(pair[1])) {
        jg_json_string(json, "code", NULL);
        return;
    }
    jg_json_open(json, "code", '{');
    for (size_t i = 0; i < JG_COUNT(place_figures); i++) {
        JG_AUTO_BUFFER changes = {0};
        place_figures[i].list(&changes, pair);
        jg_json_open(json, place_figures[i].key, '[');
        JG_EACH_ITEM (change, &changes, const struct jg_place_change) {
            jg_json_open(json, NULL, '{');
            put_line(json, "a", pair[0], change->places[0].stack);
            put_line(json, "b", pair[1], change->places[1].stack);
            put_figures(json, &place_figures[i].figure, 1, &change->values[0], &change->values[1]);
            jg_json_close(json, '}');
        }
        jg_json_close(json, ']');
    }
    jg_json_close(json, '}');
}

void jg_view_comparison_json(struct jg_json *json, const struct jg_job *const pair[2])
{
    double values[2][JG_HEADLINES];
    jg_json_open(json, NULL, '{');
    for (int side = 0; side < 2; side++) {
        jg_headlines_find(values[side], pair[side]);
        jg_json_open(json, side ? "b" : "a", '{');
        jg_json_string(json, "path", pair[side]->lead->path);
        jg_json_string(json, "outcome", jg_outcome_names[pair[side]->outcome.kind]);
        jg_json_bool(json, "partial", jg_why_partial(pair[side]) != NULL);
        jg_json_close(json, '}');
    }
    jg_json_open(json, "overall", '{');
    put_figures(json, jg_headlines, JG_HEADLINES, values[0], values[1]);
    jg_json_close(json, '}');
    JG_AUTO_BUFFER phases = {0};
    pair_phases(&phases, pair);
    jg_json_open(json, "phases", '[');
    JG_EACH_ITEM (phase, &phases, const struct phase_pair) {
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "name", phase->name);
        put_figures(json, phase_figures, PHASE_FIGURES, phase->values[0], phase->values[1]);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
    put_code(json, pair);
    jg_json_close(json, '}');
}
