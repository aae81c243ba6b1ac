#include "views/comparison.h"

#include <stdio.h>

#include "base/text.h"
#include "views/table.h"
#include "views/text.h"
#include "views/verdict.h"

enum {
    COMMAND_CHARACTERS = 40,
    NAME_CHARACTERS = 36,
    PHASE_FIGURES = 5
};

static const struct jg_headline_info phase_figures[PHASE_FIGURES] = {
    {"count", "Calls", JG_OF_CALLS},
    {"wall_seconds", "Time", JG_OF_SECONDS},
    {"cpu_seconds", "CPU time", JG_OF_SECONDS},
    {"peak_memory_bytes", "Peak memory", JG_OF_BYTES},
    {"peak_gpu_memory_bytes", "Peak GPU memory", JG_OF_BYTES},
};

struct phase_pair {
    const char *name;
    double values[2][PHASE_FIGURES];
};

struct jg_label jg_format_quantity(double value, enum jg_quantity quantity)
{
    if (quantity == JG_OF_BYTES || isnan(value))
        return jg_format_size(value);
    if (quantity == JG_OF_SECONDS)
        return jg_format_duration(value);
    struct jg_label label;
    if (quantity == JG_OF_JOULES)
        snprintf(label.text, sizeof label.text, value < 3.6e6 ? "%.4g Wh" : "%.0f Wh",
                 value / 3600);
    else
        snprintf(label.text, sizeof label.text, quantity == JG_OF_PERCENT ? "%.3g%%" : "%.0f",
                 value);
    return label;
}

static struct phase_pair *find_pair(struct jg_buffer *pairs, const char *name)
{
    JG_EACH_ITEM (pair, pairs, struct phase_pair) {
        if (strcmp(pair->name, name) == 0)
            return pair;
    }
    size_t count = JG_ITEM_COUNT(pairs, struct phase_pair);
    jg_buffer_add(pairs,
                  &(struct phase_pair){name, {{0, NAN, NAN, NAN, NAN}, {0, NAN, NAN, NAN, NAN}}},
                  sizeof(struct phase_pair));
    return pairs->failed ? NULL : &JG_ITEMS(pairs, struct phase_pair)[count];
}

/* Those of the first job in its order, then those that only the second has. */
static void pair_phases(struct jg_buffer *pairs, const struct jg_summary *const jobs[2])
{
    for (int side = 0; side < 2; side++) {
        JG_AUTO_BUFFER list = {0};
        jg_mark_log_list(jobs[side]->marks, &list);
        JG_EACH_ITEM (phase, &list, const struct jg_listed_phase) {
            const struct jg_phase_row *row = phase->row;
            const double values[PHASE_FIGURES] = {
                jg_real(row->count), jg_real(row->wall_ns) / 1e9, jg_real(row->cpu_ns) / 1e9,
                jg_phase_peak_bytes(row, jobs[side]), jg_real(row->gpu_peak_kib) * JG_KIB};
            struct phase_pair *pair = find_pair(pairs, row->name[0] ? row->name : "(others)");
            if (pair)
                memcpy(pair->values[side], values, sizeof values);
        }
    }
}

static void add_row(struct jg_table *table, const char *indent,
                    const struct jg_headline_info *figure, double a, double b)
{
    if (!(a > 0) && !(b > 0))
        return;
    jg_table_add(table, "%s%s", indent, figure->title);
    jg_table_add(table, "%s", jg_format_quantity(a, figure->quantity).text);
    jg_table_add(table, "%s", jg_format_quantity(b, figure->quantity).text);
    bool differs = b > a || b < a;
    jg_table_add(table, "%s%s",
                 b > a   ? "+"
                 : b < a ? "-"
                         : "",
                 differs ? jg_format_quantity(b > a ? b - a : a - b, figure->quantity).text : "");
    if (differs && a > 0)
        jg_table_add(table, "%+.1f%%", 100 * (b - a) / a);
    else
        jg_table_add(table, "%s", "");
}

void jg_view_comparison_text(struct jg_buffer *out, const struct jg_style *style,
                             const struct jg_summary *const pair[2])
{
    double values[2][JG_HEADLINES];
    for (int side = 0; side < 2; side++) {
        jg_headlines_find(values[side], pair[side]);
        jg_buffer_printf(out, "%c: ", 'A' + side);
        jg_view_command(out, &pair[side]->digest->start, COMMAND_CHARACTERS);
        jg_buffer_add_byte(out, ' ');
        jg_view_verdict(out, pair[side]);
        jg_buffer_add_byte(out, '\n');
    }
    struct jg_table table = {.alignments = "lrrrr"};
    jg_table_add_heading(&table, "Figure|A|B|B - A|Change");
    for (int i = 0; i < JG_HEADLINES; i++)
        add_row(&table, "", &jg_headlines[i], values[0][i], values[1][i]);
    JG_AUTO_BUFFER phases = {0};
    pair_phases(&phases, pair);
    JG_EACH_ITEM (phase, &phases, const struct phase_pair) {
        JG_AUTO_BUFFER name = {0};
        jg_text_add_printable(&name, phase->name, NAME_CHARACTERS);
        jg_table_add(&table, "\"%s\"", jg_buffer_text(&name));
        for (int column = 1; table.alignments[column]; column++)
            jg_table_add(&table, "%s", "");
        for (int i = 0; i < PHASE_FIGURES; i++)
            add_row(&table, "  ", &phase_figures[i], phase->values[0][i], phase->values[1][i]);
    }
    jg_buffer_add_byte(out, '\n');
    jg_table_print(&table, out, style, "  ");
    for (int side = 0; side < 2; side++) {
        if (jg_why_partial(pair[side]))
            jg_buffer_printf(out, "\n  %c %s, so its figures may be of less than a whole run.\n",
                             'A' + side, jg_why_partial(pair[side]));
    }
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

void jg_view_comparison_json(struct jg_json *json, const struct jg_summary *const pair[2])
{
    double values[2][JG_HEADLINES];
    jg_json_open(json, NULL, '{');
    for (int side = 0; side < 2; side++) {
        jg_headlines_find(values[side], pair[side]);
        jg_json_open(json, side ? "b" : "a", '{');
        jg_json_string(json, "path", pair[side]->path);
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
    jg_json_close(json, '}');
}
