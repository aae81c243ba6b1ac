#include "top/snapshot/processes.h"

#include "base/clock.h"
#include "base/text.h"
#include "views/model/tables.h"

static const struct jg_column live_columns[] = {
    JG_NUMBER("PID", 1, jg_format_count),
    JG_TEXT("State", 4),
    JG_NUMBER("Threads", 5, jg_format_count),
    JG_NUMBER("CPU", 0, NULL),
    JG_NUMBER("Memory", 0, jg_format_size),
    JG_NUMBER("CPU time", 3, jg_format_duration),
    JG_LONG_TEXT("Command", 0),
    {0},
};

/* A process that waits to be listed. */
struct visit {
    const struct jg_live_process *node;
    char guide[JG_GUIDE_LEVELS + 1];
};

static int by_parent(const void *a, const void *b)
{
    const struct jg_live_process *left = a, *right = b;
    return left->parent != right->parent ? left->parent - right->parent : left->pid - right->pid;
}

/* The last child goes first, so that the first comes off the stack first. */
static void push_children(struct jg_buffer *stack, const struct jg_buffer *nodes, pid_t parent,
                          const char *guide)
{
    const struct jg_live_process *all = JG_ITEMS(nodes, struct jg_live_process);
    size_t end = 0;
    for (size_t high = JG_ITEM_COUNT(nodes, struct jg_live_process); end < high;) {
        size_t middle = (end + high) / 2;
        if (all[middle].parent <= parent)
            end = middle + 1;
        else
            high = middle;
    }
    size_t depth = strnlen(guide, JG_GUIDE_LEVELS - 1);
    for (size_t i = end; i > 0 && all[i - 1].parent == parent; i--) {
        struct visit visit = {.node = &all[i - 1]};
        for (size_t level = 0; level < depth; level++)
            visit.guide[level] = guide[level] == '+' || guide[level] == '|' ? '|' : ' ';
        if (parent)
            visit.guide[depth] = i == end ? '`' : '+';
        jg_buffer_add(stack, &visit, sizeof visit);
    }
}

static const char *state_name(char state)
{
    switch (state) {
    case 'R':
        return "run";
    case 'D':
        return "I/O";
    case 'T':
    case 't':
        return "stop";
    case 'Z':
        return "ended";
    default:
        return "sleep";
    }
}

static void add_live(struct jg_table *table, const struct jg_live_process *process,
                     const char *guide)
{
    const char *command = process->command ? process->command : process->name;
    /* A worker may go by a name that its command does not tell, as pt_data_worker does. */
    JG_AUTO_BUFFER text = {0};
    if (!strstr(command, process->name))
        jg_buffer_printf(&text, "%s: ", process->name);
    const char *folder_end = memrchr(command, '/', strcspn(command, " "));
    jg_buffer_add_text(&text, folder_end && command[0] == '/' ? folder_end + 1 : command);

    enum jg_tone tone = process->state == 'R'   ? JG_BOLD
                        : process->state == 'Z' ? JG_FAINT
                                                : JG_PLAIN;
    jg_table_add_row(table, process->pid, strchr("DT", process->state) ? JG_DOUBTFUL : tone, guide);
    JG_TABLE_ADD(table, process->pid);
    jg_table_add_text(table, state_name(process->state));
    JG_TABLE_ADD(table, jg_real(process->threads));
    jg_table_add_cell(table, jg_larger(process->cores, -1), isnan(process->cores) ? "-" : "%.0f%%",
                      100 * process->cores);
    JG_TABLE_ADD(table, process->memory_bytes, jg_seconds(process->cpu_us));
    jg_table_add_text(table, jg_buffer_text(&text));
}

static void list_live(struct jg_table *table, const struct jg_live_tree *tree)
{
    JG_AUTO_BUFFER nodes = {0};
    JG_EACH_ITEM (process, &tree->processes, const struct jg_live_process)
        jg_buffer_add(&nodes, process, sizeof *process);
    if (nodes.size == 0)
        return;
    jg_buffer_sort(&nodes, sizeof(struct jg_live_process), by_parent);
    table->columns = live_columns;
    JG_AUTO_BUFFER stack = {0};
    push_children(&stack, &nodes, 0, "");
    while (stack.size > 0) {
        stack.size -= sizeof(struct visit);
        struct visit visit = JG_ITEMS(&stack, struct visit)[JG_ITEM_COUNT(&stack, struct visit)];
        add_live(table, visit.node, visit.guide);
        push_children(&stack, &nodes, visit.node->pid, visit.guide);
    }
}

struct jg_table jg_table_of_live_processes(const struct jg_job *job, struct jg_live_tree *tree)
{
    JG_AUTO_BUFFER roots = {0};
    bool has_remote = false;
    for (size_t i = 0; i < job->rank_count; i++) {
        const struct jg_rank *rank = &JG_ITEMS(&job->ranks, struct jg_rank)[i];
        bool is_running = rank->outcome.kind == JG_OUTCOME_RUNNING;
        bool is_here = is_running && rank->outcome.certain;
        has_remote |= is_running && !is_here;
        /* The watcher adopts the job's orphans, unless it has been killed. */
        struct jg_tree_root watcher = {(pid_t)jg_clamp(rank->watcher_pid, 0, INT32_MAX), true};
        struct jg_tree_root command = {(pid_t)jg_clamp(rank->pid, 0, INT32_MAX), false};
        if (is_here && watcher.pid > 0)
            jg_buffer_add(&roots, &watcher, sizeof watcher);
        if (is_here && command.pid > 0)
            jg_buffer_add(&roots, &command, sizeof command);
    }
    jg_live_tree_update(tree, &roots);
    struct jg_table table = {0};
    list_live(&table, tree);
    jg_text_copy(table.remark, sizeof table.remark,
                 has_remote
                     ? "On this host alone. Pages that processes share count in each"
                     : "Pages that processes share count in each of them, and once in the job");
    if (jg_table_count(&table) > 0)
        return table;
    jg_table_free(&table);
    table = jg_table_of_processes_by_name(job);
    if (job->is_running)
        strcpy(table.remark,
               "By name, as last recorded. On the job's own host this is a live tree");
    return table;
}
