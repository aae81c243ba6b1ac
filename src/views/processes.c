#include "views/processes.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/units.h"
#include "views/table.h"

struct ranked_row {
    const struct jg_process_row *row;
    double weight;
};

static int by_weight(const void *a, const void *b)
{
    const struct ranked_row *left = a;
    const struct ranked_row *right = b;
    if (left->weight != right->weight)
        return left->weight > right->weight ? -1 : 1;
    return left->row < right->row ? -1 : 1;
}

/* Fills `list` with the groups or with the single processes: those first that had the greatest
 * share of the job's memory and CPU time. */
static size_t rank(struct jg_buffer *list, const struct jg_summary *summary, bool groups)
{
    double all_bytes = jg_larger(summary->tree.peak_bytes, 1);
    double all_seconds = jg_larger(summary->tree.cpu_seconds, 1e-3);
    JG_EACH_ITEM (row, summary->processes, const struct jg_process_row) {
        struct ranked_row ranked = {row, (double)row->peak_kib * JG_KIB / all_bytes +
                                             (double)row->cpu_us / JG_SECOND / all_seconds};
        if ((row->pid == 0) == groups)
            jg_buffer_add(list, &ranked, sizeof ranked);
    }
    size_t count = JG_ITEM_COUNT(list, struct ranked_row);
    if (count > 1)
        qsort(list->data, count, sizeof(struct ranked_row), by_weight);
    return count;
}

static void add_use(struct jg_table *table, const struct jg_process_row *row,
                    const struct jg_summary *summary)
{
    jg_table_add(table, "%s", jg_format_size(jg_process_peak_bytes(row, summary)).text);
    jg_table_add(table, "%s", jg_format_duration(jg_seconds(row->cpu_us)).text);
}

void jg_view_process_names(struct jg_buffer *out, const struct jg_style *style,
                           const struct jg_summary *summary, size_t most_rows)
{
    JG_AUTO_BUFFER list = {0};
    size_t count = rank(&list, summary, true);
    const struct ranked_row *ranked = JG_ITEMS(&list, struct ranked_row);
    if (count == 0 || (count == 1 && ranked[0].row->count < 2))
        return;
    struct jg_table table = {.alignments = "lrrr"};
    jg_table_add_heading(&table, "Process|Seen|Largest|CPU time");
    for (size_t i = 0; i < count && i < most_rows; i++) {
        const struct jg_process_row *row = ranked[i].row;
        jg_table_add(&table, "%s", row->name[0] ? row->name : "(others)");
        jg_table_add(&table, "%lld", (long long)row->count);
        add_use(&table, row, summary);
    }
    jg_buffer_add_byte(out, '\n');
    jg_table_print(&table, out, style, "  ");
}

void jg_view_each_process(struct jg_buffer *out, const struct jg_style *style,
                          const struct jg_summary *summary)
{
    JG_AUTO_BUFFER list = {0};
    size_t count = rank(&list, summary, false);
    if (count == 0)
        return;
    struct jg_table table = {.alignments = "lrrrrr"};
    jg_table_add_heading(&table, "Process|PID|Started at|Lifetime|Peak|CPU time");
    for (size_t i = 0; i < count; i++) {
        const struct jg_process_row *row = JG_ITEMS(&list, struct ranked_row)[i].row;
        double started = jg_seconds(row->start_us);
        jg_table_add(&table, "%s", row->name);
        jg_table_add(&table, "%lld", (long long)row->pid);
        jg_table_add(&table, "%s", jg_format_duration(started).text);
        jg_table_add(&table, "%s", jg_format_duration(jg_seconds(row->end_us) - started).text);
        add_use(&table, row, summary);
    }
    jg_buffer_add_byte(out, '\n');
    jg_table_print(&table, out, style, "  ");
}
