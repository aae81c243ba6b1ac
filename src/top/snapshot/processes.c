/* The processes: a true tree while the job runs on this host, and else the recorded rows. */
#include <stdlib.h>

#include "base/clock.h"
#include "top/snapshot/parts.h"

static const struct jg_column live_columns[] = {
    {"PID", JG_COLUMN_NUMBER, 1},        {"State", JG_COLUMN_TEXT, 4},
    {"Threads", JG_COLUMN_NUMBER, 5},    {"CPU", JG_COLUMN_NUMBER, 0},
    {"Memory", JG_COLUMN_NUMBER, 0},     {"CPU time", JG_COLUMN_NUMBER, 3},
    {"Command", JG_COLUMN_LONG_TEXT, 0}, {NULL, JG_COLUMN_TEXT, 0},
};

static const struct jg_column recorded_columns[] = {
    {"Process", JG_COLUMN_LONG_TEXT, 0}, {"PID", JG_COLUMN_NUMBER, 2},
    {"Seen", JG_COLUMN_NUMBER, 1},       {"Started at", JG_COLUMN_NUMBER, 4},
    {"Lifetime", JG_COLUMN_NUMBER, 3},   {"Peak", JG_COLUMN_NUMBER, 0},
    {"CPU time", JG_COLUMN_NUMBER, 0},   {NULL, JG_COLUMN_TEXT, 0},
};

struct node {
    pid_t parent; /* 0 unless that is a member */
    const struct jg_live_process *process;
};

/* A process that waits to be listed. */
struct visit {
    const struct node *node;
    char guide[JG_GUIDE_LEVELS + 1];
};

static int by_parent(const void *a, const void *b)
{
    const struct node *left = a, *right = b;
    return left->parent != right->parent ? left->parent - right->parent
                                         : left->process->pid - right->process->pid;
}

/* The last child goes first, so that the first comes off the stack first. */
static void push_children(struct jg_buffer *stack, const struct jg_buffer *nodes, pid_t parent,
                          const char *guide)
{
    const struct node *all = JG_ITEMS(nodes, struct node);
    size_t end = 0;
    for (size_t high = JG_ITEM_COUNT(nodes, struct node); end < high;) {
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

static void add_live(struct jg_sheet *sheet, const struct jg_live_process *process,
                     const char *guide)
{
    const char *command = process->command ? process->command : process->name;
    /* A worker may go by a name that its command does not tell, as pt_data_worker does. */
    JG_AUTO_BUFFER text = {0};
    if (!strstr(command, process->name))
        jg_buffer_printf(&text, "%s: ", process->name);
    const char *folder_end = memrchr(command, '/', strcspn(command, " "));
    jg_buffer_add_text(&text, folder_end && command[0] == '/' ? folder_end + 1 : command);

    enum jg_ink ink = process->state == 'R' ? JG_BOLD : process->state == 'Z' ? JG_FAINT : JG_PLAIN;
    jg_sheet_row(sheet, process->pid, strchr("DT", process->state) ? JG_DOUBTFUL : ink, guide);
    jg_sheet_cell(sheet, process->pid, "%d", process->pid);
    jg_sheet_text(sheet, state_name(process->state));
    jg_sheet_cell(sheet, (double)process->threads, "%lld", (long long)process->threads);
    jg_sheet_cell(sheet, jg_larger(process->cores, -1), isnan(process->cores) ? "-" : "%.0f%%",
                  100 * process->cores);
    jg_sheet_size(sheet, process->memory_bytes);
    jg_sheet_duration(sheet, jg_seconds(process->cpu_us));
    jg_sheet_text(sheet, jg_buffer_text(&text));
}

static void list_live(struct jg_sheet *sheet, const struct jg_live_tree *tree)
{
    JG_AUTO_BUFFER nodes = {0};
    JG_EACH_ITEM (process, &tree->processes, const struct jg_live_process) {
        const struct jg_live_process *parent = jg_live_tree_find(tree, process->parent);
        struct node node = {parent && parent->is_member ? parent->pid : 0, process};
        if (process->is_member)
            jg_buffer_add(&nodes, &node, sizeof node);
    }
    if (nodes.size == 0)
        return;
    qsort(nodes.data, JG_ITEM_COUNT(&nodes, struct node), sizeof(struct node), by_parent);
    sheet->columns = live_columns;
    JG_AUTO_BUFFER stack = {0};
    push_children(&stack, &nodes, 0, "");
    while (stack.size > 0) {
        stack.size -= sizeof(struct visit);
        struct visit visit = JG_ITEMS(&stack, struct visit)[JG_ITEM_COUNT(&stack, struct visit)];
        add_live(sheet, visit.node->process, visit.guide);
        push_children(&stack, &nodes, visit.node->process->pid, visit.guide);
    }
}

static int by_use(const void *a, const void *b)
{
    const struct jg_process_row *left = a, *right = b;
    if (left->peak_kib != right->peak_kib)
        return left->peak_kib < right->peak_kib ? 1 : -1;
    return (left->pid > right->pid) - (left->pid < right->pid);
}

static void add_recorded(struct jg_sheet *sheet, const struct jg_process_row *row,
                         const char *guide, const struct jg_summary *summary)
{
    double started = jg_seconds(row->start_us);
    jg_sheet_row(sheet, (int64_t)jg_sheet_count(sheet), JG_PLAIN, guide);
    jg_sheet_text(sheet, row->name[0] ? row->name : "(others)");
    jg_sheet_cell(sheet, row->pid ? jg_real(row->pid) : NAN, "%lld", (long long)row->pid);
    jg_sheet_cell(sheet, guide[0] ? NAN : jg_real(row->count), "%lld", (long long)row->count);
    jg_sheet_duration(sheet, started);
    jg_sheet_duration(sheet, row->pid ? jg_seconds(row->end_us) - started : NAN);
    jg_sheet_size(sheet, jg_process_peak_bytes(row, summary));
    jg_sheet_duration(sheet, jg_seconds(row->cpu_us));
}

/* Each name, and under it those of its processes that the recording has singled out. */
static void list_recorded(struct jg_sheet *sheet, const struct jg_summary *summary)
{
    JG_AUTO_BUFFER rows = {0};
    JG_EACH_ITEM (row, summary->processes, const struct jg_process_row)
        jg_buffer_add(&rows, row, sizeof *row);
    if (rows.size == 0)
        return;
    qsort(rows.data, JG_ITEM_COUNT(&rows, struct jg_process_row), sizeof(struct jg_process_row),
          by_use);
    sheet->columns = recorded_columns;
    JG_EACH_ITEM (group, &rows, const struct jg_process_row) {
        if (group->pid != 0)
            continue;
        const struct jg_process_row *last = NULL;
        JG_EACH_ITEM (row, &rows, const struct jg_process_row)
            last = row->pid != 0 && strcmp(row->name, group->name) == 0 ? row : last;
        add_recorded(sheet, last && group->count == 1 ? last : group, "", summary);
        JG_EACH_ITEM (row, &rows, const struct jg_process_row) {
            if (group->count > 1 && row->pid != 0 && strcmp(row->name, group->name) == 0)
                add_recorded(sheet, row, row == last ? "`" : "+", summary);
        }
    }
}

void jg_stage_processes(const struct jg_stage *stage, struct jg_live_tree *tree)
{
    JG_AUTO_BUFFER roots = {0};
    bool has_remote = false;
    for (size_t i = 0; i < stage->count; i++) {
        const struct jg_start *start = &stage->members[i]->digest->start;
        const struct jg_outcome *outcome = &JG_ITEMS(&stage->job->ranks, struct jg_rank)[i].outcome;
        bool is_here = outcome->kind == JG_OUTCOME_RUNNING && outcome->certain;
        has_remote |= stage->members[i]->is_running && !is_here;
        /* The watcher of `run` adopts the job's orphans, unless it has been killed. */
        bool is_run = strcmp(start->mode, "run") == 0;
        struct jg_tree_root watcher = {(pid_t)jg_clamp(start->watcher_pid, 0, INT32_MAX), true};
        struct jg_tree_root command = {(pid_t)jg_clamp(start->pid, 0, INT32_MAX), false};
        if (is_here && is_run && watcher.pid > 0)
            jg_buffer_add(&roots, &watcher, sizeof watcher);
        if (is_here && command.pid > 0)
            jg_buffer_add(&roots, &command, sizeof command);
    }
    jg_live_tree_update(tree, &roots);
    struct jg_sheet *sheet = &stage->snapshot->processes;
    list_live(sheet, tree);
    sheet->remark = has_remote
                        ? "On this host alone. Pages that processes share count in each"
                        : "Pages that processes share count in each of them, and once in the job";
    if (jg_sheet_count(sheet) > 0)
        return;
    list_recorded(sheet, &stage->job->summary);
    sheet->remark = stage->snapshot->is_running
                        ? "By name, as last recorded. On the job's own host this is a live tree"
                        : "By name, with the largest and the busiest of each";
}
