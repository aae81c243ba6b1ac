#include "views/marks.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "views/table.h"

enum {
    NAME_CHARACTERS = 36,
    DEEPEST_INDENT = 4
};

static const char *name_of(const struct jg_phase_row *row)
{
    return row->name[0] ? row->name : "(others)";
}

static double seconds(int64_t nanoseconds)
{
    return jg_real(nanoseconds) / 1e9;
}

/* A table too long for the screen keeps the phases that took the longest. */
static bool is_among_longest(const struct jg_buffer *list, const struct jg_listed_phase *phase,
                             size_t most_rows)
{
    size_t longer = 0;
    JG_EACH_ITEM (other, list, const struct jg_listed_phase)
        longer += other->row->wall_ns > phase->row->wall_ns ||
                  (other->row->wall_ns == phase->row->wall_ns && other < phase);
    return longer < most_rows;
}

static void add_name(struct jg_table *table, const char *name, int depth)
{
    JG_AUTO_BUFFER cut = {0};
    jg_text_add_printable(&cut, name, NAME_CHARACTERS);
    jg_table_add(table, "%*s%s", 2 * (int)jg_min(depth, DEEPEST_INDENT), "", jg_buffer_text(&cut));
}

static void print(struct jg_table *table, struct jg_buffer *out, const struct jg_style *style,
                  size_t count, size_t most_rows)
{
    jg_buffer_add_byte(out, '\n');
    jg_table_print(table, out, style, "  ");
    if (count > most_rows)
        jg_buffer_printf(out, "  and %zu more, which `jobgauge report -p` shows\n",
                         count - most_rows);
}

/* Lists the functions, or the other phases. Returns whether any of them used a GPU. */
static bool list_kind(struct jg_buffer *list, const struct jg_summary *summary, bool functions)
{
    JG_AUTO_BUFFER all = {0};
    jg_mark_log_list(summary->marks, &all);
    bool has_gpu = false;
    JG_EACH_ITEM (phase, &all, struct jg_listed_phase) {
        if ((phase->row->is_function == 1) != functions)
            continue;
        phase->depth = phase->parent && phase->parent->is_function == 1 ? 0 : phase->depth;
        jg_buffer_add(list, phase, sizeof *phase);
        has_gpu |= phase->row->gpu_peak_kib > 0;
    }
    return has_gpu;
}

static int by_time(const void *a, const void *b)
{
    const struct jg_phase_row *left = ((const struct jg_listed_phase *)a)->row;
    const struct jg_phase_row *right = ((const struct jg_listed_phase *)b)->row;
    return left->wall_ns != right->wall_ns ? (left->wall_ns < right->wall_ns ? 1 : -1)
                                           : strcmp(left->name, right->name);
}

static bool list_functions(struct jg_buffer *list, const struct jg_summary *summary)
{
    bool has_gpu = list_kind(list, summary, true);
    if (list->size > 0)
        qsort(list->data, JG_ITEM_COUNT(list, struct jg_listed_phase),
              sizeof(struct jg_listed_phase), by_time);
    return has_gpu;
}

static void add_change(struct jg_table *table, int64_t kib)
{
    double bytes = jg_real(kib) * JG_KIB;
    jg_table_add(table, "%s%s", bytes < 0 ? "-" : "",
                 jg_format_size(bytes < 0 ? -bytes : bytes).text);
}

void jg_view_functions_text(struct jg_buffer *out, const struct jg_style *style,
                            const struct jg_summary *summary, size_t most_rows)
{
    JG_AUTO_BUFFER list = {0};
    bool has_gpu = list_functions(&list, summary);
    size_t count = JG_ITEM_COUNT(&list, struct jg_listed_phase);
    if (count == 0)
        return;
    struct jg_table table = {.alignments = has_gpu ? "lrrrrrrrr" : "lrrrrrr"};
    jg_table_add_heading(&table, "Function|Calls|Total|Mean|Worst|Peak|Added");
    if (has_gpu)
        jg_table_add_heading(&table, "GPU peak|GPU added");
    for (size_t i = 0; i < count && i < most_rows; i++) {
        const struct jg_phase_row *row = JG_ITEMS(&list, struct jg_listed_phase)[i].row;
        add_name(&table, row->name, 0);
        jg_table_add(&table, "%lld", (long long)row->count);
        const double times[] = {seconds(row->wall_ns), seconds(row->wall_ns) / (double)row->count,
                                seconds(row->longest_ns)};
        for (size_t column = 0; column < JG_COUNT(times); column++)
            jg_table_add(&table, "%s", jg_format_duration(times[column]).text);
        jg_table_add(&table, "%s", jg_format_size(jg_phase_peak_bytes(row, summary)).text);
        add_change(&table, row->added_kib);
        if (has_gpu) {
            add_change(&table, row->gpu_peak_kib);
            add_change(&table, row->gpu_added_kib);
        }
    }
    print(&table, out, style, count, most_rows);
}

void jg_view_phases_text(struct jg_buffer *out, const struct jg_style *style,
                         const struct jg_summary *summary, size_t most_rows)
{
    JG_AUTO_BUFFER list = {0};
    bool has_gpu = list_kind(&list, summary, false);
    if (list.size == 0)
        return;
    struct jg_table table = {.alignments = has_gpu ? "lrrrrr" : "lrrrr"};
    jg_table_add_heading(&table, has_gpu ? "Phase|Calls|Time|CPU time|Peak|GPU peak"
                                         : "Phase|Calls|Time|CPU time|Peak");
    JG_EACH_ITEM (phase, &list, const struct jg_listed_phase) {
        const struct jg_phase_row *row = phase->row;
        if (!is_among_longest(&list, phase, most_rows))
            continue;
        add_name(&table, name_of(row), phase->depth);
        jg_table_add(&table, "%lld", (long long)row->count);
        jg_table_add(&table, "%s", jg_format_duration(seconds(row->wall_ns)).text);
        jg_table_add(&table, "%s", jg_format_duration(seconds(row->cpu_ns)).text);
        jg_table_add(&table, "%s", jg_format_size(jg_phase_peak_bytes(row, summary)).text);
        if (has_gpu)
            jg_table_add(&table, "%s", jg_format_size(jg_real(row->gpu_peak_kib) * JG_KIB).text);
    }
    print(&table, out, style, JG_ITEM_COUNT(&list, struct jg_listed_phase), most_rows);
}

void jg_view_metadata(struct jg_json *json, const char *key, const char *metadata)
{
    static const char separator[] = {JG_METADATA_SEPARATOR, '\0'};
    if (!metadata) {
        jg_json_string(json, key, NULL);
        return;
    }
    char copy[JG_PHASE_METADATA_BYTES];
    jg_text_copy(copy, sizeof copy, metadata);
    jg_json_open(json, key, '{');
    for (char *rest = copy, *name, *value;
         (name = strsep(&rest, separator)) && (value = strsep(&rest, separator)) && *value;)
        (*value == JG_METADATA_LITERAL ? jg_json_literal : jg_json_string)(json, name, value + 1);
    jg_json_close(json, '}');
}

static void put_phases(struct jg_json *json, const char *key, const struct jg_buffer *list,
                       const struct jg_summary *summary)
{
    jg_json_open(json, key, '[');
    JG_EACH_ITEM (phase, list, const struct jg_listed_phase) {
        const struct jg_phase_row *row = phase->row;
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "name", name_of(row));
        jg_json_string(json, "parent", phase->parent ? name_of(phase->parent) : NULL);
        jg_json_integer(json, "count", row->count);
        jg_json_exact(json, "wall_seconds", seconds(row->wall_ns));
        jg_json_exact(json, "mean_seconds", seconds(row->wall_ns / row->count));
        jg_json_exact(json, "longest_seconds", seconds(row->longest_ns));
        jg_json_number(json, "cpu_seconds", seconds(row->cpu_ns));
        jg_json_number(json, "peak_memory_bytes", jg_phase_peak_bytes(row, summary));
        jg_json_number(json, "added_memory_bytes", jg_real(row->added_kib) * JG_KIB);
        jg_json_number(json, "peak_gpu_memory_bytes", jg_real(row->gpu_peak_kib) * JG_KIB);
        jg_json_number(json, "added_gpu_memory_bytes", jg_real(row->gpu_added_kib) * JG_KIB);
        jg_view_metadata(json, "metadata", row->metadata);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

void jg_view_phases_json(struct jg_json *json, const struct jg_summary *summary)
{
    JG_AUTO_BUFFER list = {0};
    jg_mark_log_list(summary->marks, &list);
    put_phases(json, "phases", &list, summary);
    jg_buffer_clear(&list);
    list_functions(&list, summary);
    put_phases(json, "functions", &list, summary);
    jg_json_integer(json, "phase_calls_not_in_timeline", summary->marks->dropped_spans);
}

/* Moves `index` to the next of the job's own gauges that has had a value. */
static const struct jg_track *next_gauge(const struct jg_digest *digest, size_t *index)
{
    const struct jg_track *tracks = JG_ITEMS(&digest->tracks, struct jg_track);
    for (; *index < JG_ITEM_COUNT(&digest->tracks, struct jg_track); ++*index) {
        if (digest->reader.series[*index].scope == JG_OWN_GAUGE && !isnan(tracks[*index].last))
            return &tracks[*index];
    }
    return NULL;
}

void jg_view_own_gauges_text(struct jg_buffer *out, const struct jg_style *style,
                             const struct jg_digest *digest, size_t most_rows)
{
    struct jg_table table = {.alignments = "lrrr"};
    size_t count = 0;
    const struct jg_track *track;
    for (size_t i = 0; (track = next_gauge(digest, &i)); i++) {
        if (count == 0)
            jg_table_add_heading(&table, "Gauge|Last|Lowest|Highest");
        if (count++ >= most_rows)
            continue;
        add_name(&table, digest->reader.series[i].name, 0);
        jg_table_add(&table, "%g", track->last);
        jg_table_add(&table, "%g", track->low);
        jg_table_add(&table, "%g", track->high);
    }
    if (count > 0)
        print(&table, out, style, count, most_rows);
}

void jg_view_own_gauges_json(struct jg_json *json, const struct jg_digest *digest)
{
    jg_json_open(json, "gauges", '[');
    const struct jg_track *track;
    for (size_t i = 0; (track = next_gauge(digest, &i)); i++) {
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "name", digest->reader.series[i].name);
        jg_json_exact(json, "last", track->last);
        jg_json_exact(json, "min", track->low);
        jg_json_exact(json, "max", track->high);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}
