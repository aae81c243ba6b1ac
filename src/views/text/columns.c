#include "views/text/columns.h"

#include <limits.h>

#include "base/number.h"
#include "views/text/grid.h"

enum {
    LONG_TEXT_CHARACTERS = 36,
    DEEPEST_INDENT = 4
};

static void add_cell(struct jg_text_grid *grid, const struct jg_table *table,
                     const struct jg_row *row, int index)
{
    const struct jg_column *column = &table->columns[index];
    const char *cell = jg_table_text_of(table, row, index);
    bool is_long = column->kind == JG_COLUMN_LONG_TEXT;
    int indent = is_long ? 2 * (int)jg_min((int64_t)strlen(row->guide), DEEPEST_INDENT) : 0;
    jg_text_grid_add_cell(grid, indent, !*cell && column->format ? "-" : cell,
                          is_long ? LONG_TEXT_CHARACTERS : PATH_MAX);
}

void jg_columns_print(struct jg_buffer *out, const struct jg_style *style,
                      const struct jg_table *table, const char *indent)
{
    JG_AUTO_TEXT_GRID grid = {0};
    bool is_shown[JG_MOST_COLUMNS] = {0};
    out->failed |= table->text.failed;
    if (jg_table_count(table) == 0)
        return;
    for (int i = 0; table->columns[i].title; i++) {
        const struct jg_column *column = &table->columns[i];
        is_shown[i] = column->spare < JG_OPTIONAL_COLUMN && !jg_table_column_is_empty(table, i);
        if (is_shown[i])
            jg_text_grid_add_column(&grid, column->title, column->kind == JG_COLUMN_NUMBER);
    }
    JG_EACH_ITEM (row, &table->rows, const struct jg_row) {
        for (int i = 0; table->columns[i].title; i++) {
            if (is_shown[i])
                add_cell(&grid, table, row, i);
        }
    }
    jg_text_grid_print(out, style, &grid, indent);
}
