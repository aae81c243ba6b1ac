#include "collect/tree/breakdown.h"

#include "base/text.h"

enum {
    LARGEST_LISTED = 5,
    LARGEST_NAMES = 32
};

typedef int64_t (*weight_function)(const struct jg_process_row *row);

static int64_t memory_weight(const struct jg_process_row *row)
{
    return row->peak_kib;
}

static int64_t cpu_weight(const struct jg_process_row *row)
{
    return row->cpu_us;
}

/* For keeping a name, a second of CPU time weighs about as much as 100 MiB. */
static int64_t name_weight(const struct jg_process_row *row)
{
    return row->cpu_us + 10 * row->peak_kib;
}

/* The row that `process` should replace: an unused one, or the lightest if it is lighter. */
static struct jg_process_row *find_place(struct jg_process_row *rows, size_t count,
                                         const struct jg_process_row *process,
                                         weight_function weight)
{
    struct jg_process_row *lightest = rows;
    for (size_t i = 0; i < count; i++) {
        if (rows[i].count == 0)
            return &rows[i];
        if (weight(&rows[i]) < weight(lightest))
            lightest = &rows[i];
    }
    return weight(lightest) < weight(process) ? lightest : NULL;
}

static void merge(struct jg_process_row *group, const struct jg_process_row *row)
{
    if (row->count == 0)
        return;
    group->start_us = group->count ? jg_min(group->start_us, row->start_us) : row->start_us;
    group->end_us = jg_max(group->end_us, row->end_us);
    group->peak_kib = jg_max(group->peak_kib, row->peak_kib);
    group->cpu_us += row->cpu_us;
    group->count += row->count;
}

static struct jg_process_row *find_name(struct jg_process_row *rows, size_t count, const char *name)
{
    for (size_t i = 0; i < count && rows[i].count; i++) {
        if (strcmp(rows[i].name, name) == 0)
            return &rows[i];
    }
    return NULL;
}

void jg_breakdown_add(struct jg_breakdown *breakdown, const struct jg_process_row *process)
{
    struct jg_process_row *place =
        find_place(breakdown->by_memory, JG_BREAKDOWN_LEADERS, process, memory_weight);
    if (place)
        *place = *process;
    place = find_place(breakdown->by_cpu, JG_BREAKDOWN_LEADERS, process, cpu_weight);
    if (place)
        *place = *process;

    place = find_name(breakdown->by_name, JG_BREAKDOWN_NAMES, process->name);
    if (!place && process->name[0]) {
        place = find_place(breakdown->by_name, JG_BREAKDOWN_NAMES, process, name_weight);
        if (place) {
            merge(&breakdown->rest, place);
            *place = (struct jg_process_row){0};
            memcpy(place->name, process->name, sizeof place->name);
        }
    }
    merge(place ? place : &breakdown->rest, process);
}

void jg_breakdown_raise_peak(struct jg_breakdown *breakdown, pid_t pid, int64_t peak_kib)
{
    struct jg_process_row *lists[] = {breakdown->by_memory, breakdown->by_cpu};
    for (size_t list = 0; list < JG_COUNT(lists); list++) {
        for (struct jg_process_row *row = lists[list]; row < lists[list] + JG_BREAKDOWN_LEADERS;
             row++) {
            if (row->count == 0 || row->pid != pid)
                continue;
            row->peak_kib = jg_max(row->peak_kib, peak_kib);
            struct jg_process_row *group =
                find_name(breakdown->by_name, JG_BREAKDOWN_NAMES, row->name);
            group = group ? group : &breakdown->rest;
            group->peak_kib = jg_max(group->peak_kib, peak_kib);
        }
    }
}

static bool leads_in_memory(const struct jg_breakdown *breakdown, const struct jg_process_row *row)
{
    for (size_t i = 0; i < JG_BREAKDOWN_LEADERS; i++) {
        if (breakdown->by_memory[i].pid == row->pid &&
            breakdown->by_memory[i].start_us == row->start_us)
            return true;
    }
    return false;
}

void jg_breakdown_put(const struct jg_breakdown *breakdown, struct jg_buffer *out)
{
    for (size_t i = 0; i < JG_BREAKDOWN_LEADERS; i++) {
        if (breakdown->by_memory[i].count)
            jg_process_row_put(out, &breakdown->by_memory[i]);
        if (breakdown->by_cpu[i].count && !leads_in_memory(breakdown, &breakdown->by_cpu[i]))
            jg_process_row_put(out, &breakdown->by_cpu[i]);
    }
    for (size_t i = 0; i < JG_BREAKDOWN_NAMES && breakdown->by_name[i].count; i++)
        jg_process_row_put(out, &breakdown->by_name[i]);
    if (breakdown->rest.count)
        jg_process_row_put(out, &breakdown->rest);
}

static void keep_if_large(struct jg_process_row *rows, size_t count,
                          const struct jg_process_row *row)
{
    struct jg_process_row *place = find_place(rows, count, row, memory_weight);
    if (place && row->peak_kib > 0)
        *place = *row;
}

void jg_largest_put(const struct jg_members *members, const struct jg_memory_meter *memory,
                    int64_t now_us, struct jg_buffer *out)
{
    struct jg_process_row names[LARGEST_NAMES] = {0};
    struct jg_process_row listed[2 * LARGEST_LISTED] = {0};
    JG_EACH_MEMBER (member, members) {
        struct jg_process_row row = {
            .pid = member->pid, .count = 1, .peak_kib = jg_memory_of_member(memory, member)};
        jg_text_copy(row.name, sizeof row.name, member->stat.name);
        keep_if_large(listed, LARGEST_LISTED, &row);
        row.pid = 0;
        struct jg_process_row *named = find_name(names, LARGEST_NAMES, row.name);
        if (named) {
            named->count++;
            named->peak_kib += row.peak_kib;
        } else {
            keep_if_large(names, LARGEST_NAMES, &row);
        }
    }
    for (size_t i = 0; i < LARGEST_NAMES; i++)
        keep_if_large(listed + LARGEST_LISTED, LARGEST_LISTED, &names[i]);
    jg_put_signed(out, now_us);
    for (size_t i = 0; i < JG_COUNT(listed); i++) {
        if (listed[i].count)
            jg_process_row_put(out, &listed[i]);
    }
}
