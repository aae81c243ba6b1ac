#include "recorder/stacks/times.h"

#include "base/number.h"

enum {
    /* Of the rows for places alone, so many times `whole` are kept. */
    PLACES_PER_WHOLE = 8
};

struct tally {
    struct jg_time_row row;
    int64_t unjudged_us; /* of its wall time: no reading of the GPUs has come since */
};

static struct tally *add(struct jg_stack_times *times, const struct jg_time_row *row)
{
    struct tally *tally = JG_MAP_GET(&times->tallies, struct tally, &row->key);
    if (!tally)
        return NULL;
    struct jg_time_row *sum = &tally->row;
    if (sum->pid == 0)
        sum->gpu_idle_us = JG_UNKNOWN;
    if (sum->pid == 0 || row->wall_us > sum->wall_us)
        sum->pid = row->pid;
    sum->wall_us += row->wall_us;
    sum->cpu_us += row->cpu_us;
    if (jg_known(row->gpu_idle_us))
        sum->gpu_idle_us = jg_or(sum->gpu_idle_us, 0) + row->gpu_idle_us;
    return tally;
}

void jg_stack_times_add_row(struct jg_stack_times *times, const struct jg_time_row *row)
{
    add(times, row);
}

void jg_stack_times_add(struct jg_stack_times *times, struct jg_activity_key key, int64_t pid,
                        int64_t wall_us, int64_t cpu_us)
{
    struct tally *tally =
        key.stack && wall_us + cpu_us > 0
            ? add(times, &(struct jg_time_row){key, pid, wall_us, cpu_us, JG_UNKNOWN})
            : NULL;
    if (tally)
        tally->unjudged_us += wall_us;
}

void jg_stack_times_take_gpus(struct jg_stack_times *times, double idle_share)
{
    JG_EACH_ITEM (tally, &times->tallies.items, struct tally) {
        if (!isnan(idle_share))
            tally->row.gpu_idle_us = jg_or(tally->row.gpu_idle_us, 0) +
                                     (int64_t)(idle_share * (double)tally->unjudged_us);
        tally->unjudged_us = 0;
    }
}

static int longest_first(const void *a, const void *b)
{
    return JG_COMPARE(((const struct jg_time_row *)b)->wall_us,
                      ((const struct jg_time_row *)a)->wall_us);
}

static void move_out(struct jg_stack_times *times, struct jg_buffer *rows)
{
    jg_buffer_clear(rows);
    JG_EACH_ITEM (tally, &times->tallies.items, const struct tally)
        jg_buffer_add(rows, &tally->row, sizeof tally->row);
    jg_buffer_sort(rows, sizeof(struct jg_time_row), longest_first);
    jg_map_clear(&times->tallies);
}

static void shorten(struct jg_stack_times *times, const struct jg_stack_table *table,
                    struct jg_buffer *rows, size_t spared,
                    jg_stack (*cut)(const struct jg_stack_table *, jg_stack))
{
    if (JG_ITEM_COUNT(rows, struct jg_time_row) <= spared)
        return;
    JG_EACH_ITEM (row, rows, struct jg_time_row) {
        if (row >= JG_ITEMS(rows, struct jg_time_row) + spared)
            row->key.stack = cut(table, row->key.stack);
        add(times, row);
    }
    move_out(times, rows);
}

void jg_stack_times_drain(struct jg_stack_times *times, const struct jg_stack_table *table,
                          size_t whole, struct jg_buffer *rows)
{
    move_out(times, rows);
    shorten(times, table, rows, whole, jg_stack_cut_at_place);
    shorten(times, table, rows, 2 * whole, jg_stack_place);
    if (JG_ITEM_COUNT(rows, struct jg_time_row) > PLACES_PER_WHOLE * whole)
        rows->size = PLACES_PER_WHOLE * whole * sizeof(struct jg_time_row);
}
