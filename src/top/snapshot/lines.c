#include "top/snapshot/lines.h"

#include "views/model/last_processes.h"

/* Stacks that stand still are written again every 10 s. An older line is shown with its age. */
#define LEAST_TOLD_AGE_SECONDS 15.0

struct living {
    const struct jg_job *job;
    struct jg_buffer processes; /* of struct jg_last_process */
};

struct place_count {
    uint64_t place;
    int count;
    const struct jg_last_process *process;
};

typedef void line_describer(struct jg_buffer *text, const struct living *living,
                            const struct jg_table *table, const struct jg_row *row);

static jg_stack stack_of(const struct living *living, const struct jg_last_process *process)
{
    return jg_last_stacks_choose(&living->job->code, process->stacks);
}

static void describe_line(struct jg_buffer *text, const struct living *living,
                          const struct jg_last_process *process)
{
    if (!process)
        return;
    jg_buffer_add_text(text,
                       jg_format_place(&living->job->code.table, stack_of(living, process)).text);
    if (process->age_seconds >= LEAST_TOLD_AGE_SECONDS)
        jg_buffer_printf(text, ", %s ago", jg_format_duration(process->age_seconds).text);
}

/* Other hosts have the same pids. */
static void describe_live_process(struct jg_buffer *text, const struct living *living,
                                  const struct jg_table *table, const struct jg_row *row)
{
    (void)table;
    const struct jg_last_process *found = NULL;
    JG_EACH_ITEM (process, &living->processes, const struct jg_last_process) {
        if (process->stacks->row.pid == row->id && process->rank->outcome.certain)
            found = process;
    }
    describe_line(text, living, found);
}

/* Its first cells are a name, and a pid unless it stands for all of that name. Then it gets the
 * line that most of them are at. */
static void describe_recorded_process(struct jg_buffer *text, const struct living *living,
                                      const struct jg_table *table, const struct jg_row *row)
{
    const char *name = jg_table_text_of(table, row, 0);
    double pid = row->cells[1].key;
    JG_AUTO_MAP counts = {0};
    struct place_count most = {0};
    int all = 0;
    JG_EACH_ITEM (process, &living->processes, const struct jg_last_process) {
        const struct jg_process_stacks_row *head = &process->stacks->row;
        if (isnan(pid) ? strcmp(head->name, name) != 0 : (double)head->pid != pid)
            continue;
        uint64_t place = jg_stack_place(&living->job->code.table, stack_of(living, process));
        struct place_count *counted = JG_MAP_GET(&counts, struct place_count, &place);
        if (counted && ++counted->count > most.count)
            most = (struct place_count){place, counted->count, process};
        all++;
    }
    if (most.count < all)
        jg_buffer_printf(text, "%d of %d: ", most.count, all);
    describe_line(text, living, most.process);
}

/* Its first process that runs the user's code, rather than a launcher. */
static void describe_rank(struct jg_buffer *text, const struct living *living,
                          const struct jg_table *table, const struct jg_row *row)
{
    (void)table;
    const struct jg_last_process *best = NULL;
    int best_merit = -1;
    JG_EACH_ITEM (process, &living->processes, const struct jg_last_process) {
        if ((int64_t)process->stacks->rank != row->id)
            continue;
        int merit = 2 * jg_stack_is_of_user(&living->job->code.table, stack_of(living, process)) +
                    (process->stacks->row.pid == process->rank->pid);
        if (merit > best_merit) {
            best = process;
            best_merit = merit;
        }
    }
    describe_line(text, living, best);
}

/* `columns` gets the table's, and must last as long. */
static void add_column(struct jg_table *table, struct jg_column columns[JG_MOST_COLUMNS + 1],
                       const struct jg_job *job, line_describer *describe)
{
    int count = 0;
    for (; table->columns && table->columns[count].title; count++)
        columns[count] = table->columns[count];
    if (count == 0 || count == JG_MOST_COLUMNS || table->text.failed)
        return;
    columns[count] = (struct jg_column)JG_LONG_TEXT("Line", 0);
    table->columns = columns;
    JG_AUTO_BUFFER last = {0};
    JG_AUTO_BUFFER text = {0};
    struct living living = {job, {0}};
    jg_list_last_processes(&last, job, false);
    JG_EACH_ITEM (process, &last, const struct jg_last_process) {
        if (!process->has_ended)
            jg_buffer_add(&living.processes, process, sizeof *process);
    }
    JG_EACH_ITEM (row, &table->rows, struct jg_row) {
        jg_buffer_clear(&text);
        describe(&text, &living, table, row);
        if (text.size == 0 || row->cell_count != count)
            continue;
        struct jg_table_cell cell = {table->text.size, NAN};
        if (jg_buffer_push(&table->text, text.data, text.size + 1))
            row->cells[row->cell_count++] = cell;
    }
    jg_buffer_free(&living.processes);
}

void jg_snapshot_add_process_lines(struct jg_snapshot *snapshot, const struct jg_job *job)
{
    add_column(&snapshot->processes, snapshot->process_columns, job,
               snapshot->has_live_processes ? describe_live_process : describe_recorded_process);
}

void jg_snapshot_add_rank_lines(struct jg_snapshot *snapshot, const struct jg_job *job)
{
    add_column(&snapshot->ranks, snapshot->rank_columns, job, describe_rank);
}
