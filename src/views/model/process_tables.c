/* The tables of a job's recorded processes. */

#include "views/model/sentences.h"
#include "views/model/tables.h"

/* A name's row has the peak of the largest process of that name. */
static const struct jg_column name_columns[] = {
    JG_LONG_TEXT("Process", 0),
    JG_NUMBER("PID", 2, jg_format_count),
    JG_NUMBER("Times run", 1, jg_format_count),
    JG_NUMBER("Started at", 4, jg_format_duration),
    JG_NUMBER("Lifetime", 3, jg_format_duration),
    JG_NUMBER("Largest", 0, jg_format_size),
    JG_BAR(6, JG_HUE_MEMORY),
    JG_NUMBER("CPU time", 0, jg_format_duration),
    JG_BAR(7, JG_HUE_CPU),
    {0},
};
static const struct jg_column single_columns[] = {
    JG_LONG_TEXT("Process", 0),
    JG_NUMBER("PID", 0, jg_format_count),
    JG_NUMBER("Times run", 0, jg_format_count),
    JG_NUMBER("Started at", 0, jg_format_duration),
    JG_NUMBER("Lifetime", 0, jg_format_duration),
    JG_NUMBER("Peak", 0, jg_format_size),
    JG_BAR(5, JG_HUE_MEMORY),
    JG_NUMBER("CPU time", 0, jg_format_duration),
    JG_BAR(5, JG_HUE_CPU),
    {0},
};

struct weighed {
    const struct jg_process *process;
    int64_t id;
    double memory_share, cpu_share; /* of the job's */
};

static int heaviest_first(const void *a, const void *b)
{
    const struct weighed *left = a, *right = b;
    int order = jg_compare_doubles(&(double){right->memory_share + right->cpu_share},
                                   &(double){left->memory_share + left->cpu_share});
    return order ? order : JG_COMPARE(left->process, right->process);
}

static void weigh(struct jg_buffer *list, const struct jg_buffer *processes,
                  const struct jg_use *all, int64_t first_id)
{
    JG_EACH_ITEM (process, processes, const struct jg_process) {
        struct weighed weighed = {
            process, first_id + (process - JG_ITEMS(processes, struct jg_process)),
            all->peak_bytes > 0 ? jg_larger(process->peak_bytes / all->peak_bytes, 0) : 0,
            all->cpu_seconds > 0 ? jg_larger(process->cpu_seconds / all->cpu_seconds, 0) : 0};
        jg_buffer_add(list, &weighed, sizeof weighed);
    }
    jg_buffer_sort(list, sizeof(struct weighed), heaviest_first);
}

static void add_row(struct jg_table *table, const struct weighed *weighed, const char *guide)
{
    const struct jg_process *process = weighed->process;
    bool is_one = process->pid != 0;
    jg_table_add_row(table, weighed->id, JG_PLAIN, guide);
    jg_table_add_text(table, jg_name_or_others(process->name));
    JG_TABLE_ADD(table, is_one ? jg_real(process->pid) : NAN,
                 is_one ? NAN : jg_real(process->count), is_one ? process->start_seconds : NAN,
                 is_one ? process->end_seconds - process->start_seconds : NAN, process->peak_bytes,
                 weighed->memory_share, process->cpu_seconds, weighed->cpu_share);
}

struct jg_table jg_table_of_process_names(const struct jg_job *job, size_t most_rows)
{
    struct jg_table table = {.columns = name_columns};
    JG_AUTO_BUFFER names = {0};
    weigh(&names, &job->process_names, &job->totals.tree, 0);
    JG_EACH_ITEM (name, &names, const struct weighed) {
        bool is_whole_job = names.size == sizeof *name && name->process->count < 2;
        if (jg_table_count(&table) < most_rows && !is_whole_job)
            add_row(&table, name, "");
    }
    return table;
}

struct jg_table jg_table_of_processes(const struct jg_job *job)
{
    struct jg_table table = {.columns = single_columns};
    JG_AUTO_BUFFER singles = {0};
    weigh(&singles, &job->details.processes, &job->totals.tree, 0);
    JG_EACH_ITEM (single, &singles, const struct weighed)
        add_row(&table, single, "");
    jg_remark_on_lead(table.remark, sizeof table.remark, job);
    return table;
}

struct jg_table jg_table_of_processes_by_name(const struct jg_job *job)
{
    struct jg_table table = {.columns = name_columns,
                             .remark =
                                 "By name, with the largest and the busiest processes of each"};
    JG_AUTO_BUFFER names = {0};
    JG_AUTO_BUFFER singles = {0};
    weigh(&names, &job->process_names, &job->totals.tree, 0);
    if (job->rank_count == 1)
        weigh(&singles, &job->details.processes, &job->totals.tree,
              (int64_t)JG_ITEM_COUNT(&names, struct weighed));
    JG_EACH_ITEM (name, &names, const struct weighed) {
        const struct weighed *last = NULL;
        JG_EACH_ITEM (single, &singles, const struct weighed)
            last = strcmp(single->process->name, name->process->name) == 0 ? single : last;
        add_row(&table, last && name->process->count == 1 ? last : name, "");
        JG_EACH_ITEM (single, &singles, const struct weighed) {
            if (name->process->count > 1 && strcmp(single->process->name, name->process->name) == 0)
                add_row(&table, single, single == last ? "`" : "+");
        }
    }
    return table;
}
