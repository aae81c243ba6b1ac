/* The tables of what a job reported itself: its phases, its measured functions and its gauges. */
#include <stdlib.h>

#include "views/model/sentences.h"
#include "views/model/tables.h"

/* These two have the same cells. */
static const struct jg_column phase_columns[] = {
    JG_LONG_TEXT("Phase", 0),
    JG_NUMBER("Calls", 1, jg_format_count),
    JG_NUMBER("Time", 0, jg_format_duration),
    JG_BAR(5, JG_HUE_OTHER),
    JG_NUMBER("Mean", 7, jg_format_duration),
    JG_NUMBER("Longest", 6, jg_format_duration),
    JG_NUMBER("CPU time", 3, jg_format_duration),
    JG_NUMBER("Peak", 0, jg_format_size),
    JG_BAR(9, JG_HUE_MEMORY),
    JG_NUMBER("Added", 8, jg_format_size_change),
    JG_NUMBER("GPU peak", 4, jg_format_size),
    JG_NUMBER("GPU added", 8, jg_format_size_change),
    JG_TEXT("Now", 2),
    {0},
};
static const struct jg_column function_columns[] = {
    JG_LONG_TEXT("Function", 0),
    JG_NUMBER("Calls", 0, jg_format_count),
    JG_NUMBER("Total", 0, jg_format_duration),
    JG_BAR(5, JG_HUE_OTHER),
    JG_NUMBER("Mean", 0, jg_format_duration),
    JG_NUMBER("Worst", 0, jg_format_duration),
    JG_NUMBER("CPU time", 5, jg_format_duration),
    JG_NUMBER("Peak", 0, jg_format_size),
    JG_BAR(5, JG_HUE_MEMORY),
    JG_NUMBER("Added", 0, jg_format_size_change),
    JG_NUMBER("GPU peak", 0, jg_format_size),
    JG_NUMBER("GPU added", 0, jg_format_size_change),
    JG_TEXT("Now", 0),
    {0},
};

static int in_job_order(const void *a, const void *b)
{
    const struct jg_phase *left = *(const struct jg_phase *const *)a,
                          *right = *(const struct jg_phase *const *)b;
    return JG_COMPARE(left, right);
}

static struct jg_table table_of(const struct jg_job *job, bool with_phases, bool with_functions,
                                size_t most_rows)
{
    struct jg_table table = {.columns = with_phases ? phase_columns : function_columns};
    JG_AUTO_BUFFER list = {0};
    bool has_gpu = false;
    JG_EACH_ITEM (phase, &job->phases, const struct jg_phase) {
        if (!(phase->is_function ? with_functions : with_phases))
            continue;
        jg_buffer_add(&list, &phase, sizeof(const struct jg_phase *));
        has_gpu |= phase->gpu_peak_bytes > 0;
    }
    const struct jg_phase **chosen = JG_ITEMS(&list, const struct jg_phase *);
    size_t count = JG_ITEM_COUNT(&list, const struct jg_phase *);
    if (count == 0)
        return table;
    jg_phases_sort_by_time(&list);
    table.left_out = count > most_rows ? count - most_rows : 0;
    count -= table.left_out;
    if (with_phases)
        qsort(list.data, count, sizeof(const struct jg_phase *), in_job_order);

    for (size_t i = 0; i < count; i++) {
        const struct jg_phase *phase = chosen[i];
        bool has_parent_row =
            with_phases && phase->parent && (with_functions || !phase->parent->is_function);
        char guide[JG_GUIDE_LEVELS + 1] = "";
        memset(guide, ' ', has_parent_row ? (size_t)jg_min(phase->depth, JG_GUIDE_LEVELS) : 0);
        jg_table_add_row(&table, phase - JG_ITEMS(&job->phases, struct jg_phase),
                         phase->is_open ? JG_GOOD : JG_PLAIN, guide);
        jg_table_add_text(&table, jg_name_or_others(phase->name));
        JG_TABLE_ADD(&table, phase->calls, phase->seconds,
                     phase->seconds / job->totals.wall_seconds / (double)job->rank_count,
                     phase->mean_seconds, phase->longest_seconds);
        /* That no sample fell into a phase is worth saying. */
        jg_table_add_cell(&table, jg_larger(phase->cpu_seconds, -1), "%s",
                          jg_format_duration(phase->cpu_seconds).text);
        jg_table_add_cell(&table, jg_larger(phase->peak_bytes, -1), "%s",
                          jg_format_size(phase->peak_bytes).text);
        JG_TABLE_ADD(&table, phase->peak_bytes / job->totals.tree.peak_bytes, phase->added_bytes,
                     has_gpu ? phase->gpu_peak_bytes : NAN, has_gpu ? phase->gpu_added_bytes : NAN);
        jg_table_add_text(&table, phase->is_open ? "open" : "");
    }
    if (job->rank_count > 1)
        strcpy(table.remark,
               "Calls and times are sums over the ranks. A peak is that of the largest rank");
    return table;
}

struct jg_table jg_table_of_phases(const struct jg_job *job, bool with_functions, size_t most_rows)
{
    return table_of(job, true, with_functions, most_rows);
}

struct jg_table jg_table_of_functions(const struct jg_job *job, size_t most_rows)
{
    return table_of(job, false, true, most_rows);
}

struct jg_table jg_table_of_gauges(const struct jg_job *job, size_t most_rows)
{
    static const struct jg_column columns[] = {
        JG_LONG_TEXT("Gauge", 0),
        JG_NUMBER("Last", 0, jg_format_number),
        JG_NUMBER("Lowest", 0, jg_format_number),
        JG_NUMBER("Highest", 0, jg_format_number),
        {0},
    };
    struct jg_table table = {.columns = columns};
    JG_EACH_ITEM (gauge, &job->details.gauges, const struct jg_own_gauge) {
        if (jg_table_count(&table) == most_rows) {
            table.left_out++;
            continue;
        }
        jg_table_add_row(&table, (int64_t)jg_table_count(&table), JG_PLAIN, "");
        jg_table_add_text(&table, gauge->name);
        JG_TABLE_ADD(&table, gauge->last, gauge->low, gauge->high);
    }
    jg_remark_on_lead(table.remark, sizeof table.remark, job);
    return table;
}
