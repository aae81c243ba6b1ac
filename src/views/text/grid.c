#include "views/text/grid.h"

#include <limits.h>

#include "base/number.h"
#include "base/text.h"

enum {
    GAP = 3
};

struct column {
    int width;
    bool is_right;
};

static size_t count_columns(const struct jg_text_grid *grid)
{
    return JG_ITEM_COUNT(&grid->columns, struct column);
}

static void add_blanks(struct jg_buffer *out, int count)
{
    for (int i = 0; i < count; i++)
        jg_buffer_add_byte(out, ' ');
}

void jg_text_grid_add_column(struct jg_text_grid *grid, const char *title, bool is_right)
{
    jg_buffer_add(&grid->columns, &(struct column){0, is_right}, sizeof(struct column));
    jg_text_grid_add_cell(grid, 0, title, PATH_MAX);
}

void jg_text_grid_add_cell(struct jg_text_grid *grid, int indent, const char *text, size_t limit)
{
    if (count_columns(grid) == 0)
        return;
    struct column *column = JG_ITEMS(&grid->columns, struct column) +
                            JG_ITEM_COUNT(&grid->widths, int) % count_columns(grid);
    add_blanks(&grid->cells, indent);
    int width = indent + (int)jg_text_add_printable(&grid->cells, text, limit);
    jg_buffer_add_byte(&grid->cells, '\0');
    jg_buffer_add(&grid->widths, &width, sizeof width);
    column->width = (int)jg_max(column->width, width);
}

int jg_text_grid_width(const struct jg_text_grid *grid)
{
    int width = -GAP;
    JG_EACH_ITEM (column, &grid->columns, const struct column)
        width += column->width + GAP;
    return width;
}

/* Returns the next row's first cell. A line does not end in blanks. */
static const char *print_row(struct jg_buffer *out, const struct jg_text_grid *grid,
                             const char *cell, const int *width)
{
    int blanks = 0;
    JG_EACH_ITEM (column, &grid->columns, const struct column) {
        int padding = column->width - *width++;
        blanks += column->is_right ? padding : 0;
        if (*cell) {
            add_blanks(out, blanks);
            jg_buffer_add_text(out, cell);
            blanks = 0;
        }
        blanks += (column->is_right ? 0 : padding) + GAP;
        cell += strlen(cell) + 1;
    }
    return cell;
}

void jg_text_grid_print(struct jg_buffer *out, const struct jg_style *style,
                        const struct jg_text_grid *grid, const char *indent)
{
    out->failed |= grid->columns.failed || grid->widths.failed || grid->cells.failed;
    const char *cell = grid->cells.data;
    for (size_t first = 0; !out->failed && first < JG_ITEM_COUNT(&grid->widths, int);
         first += count_columns(grid)) {
        if (first == 0)
            jg_style_tone(out, style, JG_FAINT);
        jg_buffer_add_text(out, indent);
        cell = print_row(out, grid, cell, JG_ITEMS(&grid->widths, int) + first);
        if (first == 0)
            jg_style_tone(out, style, JG_PLAIN);
        jg_buffer_add_byte(out, '\n');
    }
}

void jg_text_grid_free(struct jg_text_grid *grid)
{
    jg_buffer_free(&grid->columns);
    jg_buffer_free(&grid->widths);
    jg_buffer_free(&grid->cells);
}
