#include "recorder/stacks/rank_times.h"

#include "base/number.h"

enum {
    MOST_ROWS = 4096,
    /* A place with less than this part of the longest time is written as none. */
    NAMED_PARTS = 50,
};

static void add_row(struct jg_map *rows, const struct jg_rank_time_row *row)
{
    struct jg_rank_time_row *sum = JG_MAP_GET(rows, struct jg_rank_time_row, &row->key);
    if (!sum)
        return;
    sum->rank = row->rank;
    sum->wall_us += row->wall_us;
}

void jg_rank_times_add(struct jg_rank_times *times, const struct jg_stack_table *table,
                       struct jg_activity_key doing, const struct jg_rank_time_row *row)
{
    enum jg_wait_kind wait = jg_stack_wait(table, doing.stack).kind;
    bool has_room = JG_ITEM_COUNT(&times->rows.items, struct jg_rank_time_row) < MOST_ROWS;
    struct jg_rank_time_row placed = *row;
    placed.key.place = has_room ? jg_stack_place(table, doing.stack) : 0;
    /* A rank that waits for a message may just be the one that hands out the work. */
    placed.key.waits = wait == JG_WAIT_COLLECTIVE || wait == JG_WAIT_GPU ||
                       (wait == JG_WAIT_TORCH && doing.state == JG_THREAD_WAITING);
    add_row(&times->rows, &placed);
}

void jg_rank_times_put(struct jg_rank_times *times, struct jg_buffer *out,
                       struct jg_stack_encoder *encoder)
{
    int64_t longest_us = 0;
    JG_EACH_ITEM (row, &times->rows.items, const struct jg_rank_time_row)
        longest_us = jg_max(longest_us, row->wall_us);
    JG_AUTO_MAP rows = {0};
    JG_EACH_ITEM (row, &times->rows.items, struct jg_rank_time_row) {
        row->key.place = row->wall_us < longest_us / NAMED_PARTS ? 0 : row->key.place;
        add_row(&rows, row);
    }
    JG_EACH_ITEM (row, &rows.items, const struct jg_rank_time_row) {
        if (out->size < JG_LARGEST_PAYLOAD / 2)
            jg_rank_time_row_put(out, encoder, row);
    }
    jg_map_clear(&times->rows);
}
