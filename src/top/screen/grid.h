/* A table on the screen: sorted, scrolled, and with the columns that fit. */
#pragma once

#include "top/screen/canvas.h"
#include "views/model/table.h"

/* Zeroed, it shows the start of a table in its own order. */
struct jg_grid {
    int sorted_by; /* one more than the index of a column, or 0 */
    bool is_reversed;
    int cursor, first; /* places in the sorted order */
    bool has_id;
    int64_t id; /* of the row that the cursor stays with */
};

void jg_grid_move(struct jg_grid *grid, const struct jg_table *table, int rows);
/* By the next column that is shown at this width, and after the last by none. */
void jg_grid_sort_next(struct jg_grid *grid, const struct jg_table *table, int width);
void jg_grid_draw(struct jg_grid *grid, struct jg_box box, const struct jg_table *table);
/* The first rows without a cursor, and how many more there are. */
void jg_grid_draw_start(const struct jg_grid *grid, struct jg_box box,
                        const struct jg_table *table);
