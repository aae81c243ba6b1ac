#include "top/screen/grid.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    GAP = 2,
    BAR_WIDTH = 10,
    WIDEST_TEXT = 24,
    LEAST_LONG_TEXT = 14,
    GUIDE_WIDTH = 3
};

struct layout {
    const struct jg_table *table;
    int count;
    int sorted_by;               /* the index of a column, or -1 */
    bool is_rising;              /* in that column */
    int widths[JG_MOST_COLUMNS]; /* 0 for one that is left out */
    struct jg_buffer order;      /* of const struct jg_row * */
};

static void free_layout(struct layout *layout)
{
    jg_buffer_free(&layout->order);
}
#define AUTO_LAYOUT __attribute__((cleanup(free_layout))) struct layout

/* Empty cells come last either way. */
static int compare_rows(const void *a, const void *b, void *context)
{
    const struct layout *layout = context;
    const struct jg_row *left = *(const struct jg_row *const *)a;
    const struct jg_row *right = *(const struct jg_row *const *)b;
    const char *left_text = jg_table_text_of(layout->table, left, layout->sorted_by);
    const char *right_text = jg_table_text_of(layout->table, right, layout->sorted_by);
    if (!*left_text != !*right_text)
        return *left_text ? -1 : 1;
    const double *key = &left->cells[layout->sorted_by].key;
    int order = isnan(*key) ? strverscmp(left_text, right_text)
                            : jg_compare_doubles(key, &right->cells[layout->sorted_by].key);
    order = layout->is_rising ? order : -order;
    return order ? order : JG_COMPARE(left, right);
}

static struct layout sort(const struct jg_grid *grid, const struct jg_table *table)
{
    struct layout layout = {.table = table};
    while (table->columns && table->columns[layout.count].title)
        layout.count++;
    layout.sorted_by = grid->sorted_by <= layout.count ? grid->sorted_by - 1 : -1;
    for (size_t i = 0; i < jg_table_count(table); i++)
        jg_buffer_add(&layout.order,
                      &(const struct jg_row *){JG_ITEMS(&table->rows, struct jg_row) + i},
                      sizeof(const struct jg_row *));
    if (layout.sorted_by < 0 || layout.order.size == 0)
        return layout;
    layout.is_rising =
        (table->columns[layout.sorted_by].kind != JG_COLUMN_NUMBER) != grid->is_reversed;
    qsort_r(layout.order.data, JG_ITEM_COUNT(&layout.order, const struct jg_row *),
            sizeof(const struct jg_row *), compare_rows, &layout);
    return layout;
}

static int rows_of(const struct layout *layout)
{
    return (int)JG_ITEM_COUNT(&layout->order, const struct jg_row *);
}

static const struct jg_row *row_at(const struct layout *layout, int place)
{
    return JG_ITEMS(&layout->order, const struct jg_row *)[place];
}

/* The first long text follows the rows' guides. */
static bool has_guide(const struct layout *layout, int index)
{
    int first = 0;
    while (first < index && layout->table->columns[first].kind != JG_COLUMN_LONG_TEXT)
        first++;
    return first == index && layout->table->columns[index].kind == JG_COLUMN_LONG_TEXT;
}

static int natural_width(const struct layout *layout, int index)
{
    const struct jg_column *column = &layout->table->columns[index];
    int64_t width = 0;
    for (int i = 0; i < rows_of(layout); i++) {
        const struct jg_row *row = row_at(layout, i);
        int guide = has_guide(layout, index) ? GUIDE_WIDTH * (int)strlen(row->guide) : 0;
        width = jg_max(width, guide + jg_width_of(jg_table_text_of(layout->table, row, index)));
    }
    if (width == 0 || column->kind == JG_COLUMN_BAR)
        return width ? BAR_WIDTH : 0;
    width = jg_max(width, jg_width_of(column->title));
    return (int)(column->kind == JG_COLUMN_LONG_TEXT ? width : jg_min(width, WIDEST_TEXT));
}

static void fit(struct layout *layout, int room)
{
    const struct jg_column *columns = layout->table->columns;
    int needed = 0, long_texts = 0, wanted[JG_MOST_COLUMNS];
    for (int i = 0; i < layout->count; i++) {
        wanted[i] = layout->widths[i] = natural_width(layout, i);
        long_texts += columns[i].kind == JG_COLUMN_LONG_TEXT && wanted[i] > 0;
    }
    for (int i = 0; i < layout->count; i++) {
        if (columns[i].kind == JG_COLUMN_LONG_TEXT)
            layout->widths[i] = (int)jg_min(
                wanted[i], jg_max(LEAST_LONG_TEXT, columns[i].spare ? 0 : room / (2 + long_texts)));
        needed += layout->widths[i] ? layout->widths[i] + GAP : 0;
    }
    while (needed > room) {
        int spare = -1;
        for (int i = 0; i < layout->count; i++) {
            if (layout->widths[i] && columns[i].spare > (spare < 0 ? 0 : columns[spare].spare))
                spare = i;
        }
        if (spare < 0)
            break;
        needed -= layout->widths[spare] + GAP;
        layout->widths[spare] = 0;
    }
    /* The last gets what is left first, since a line of code is short and a command endless. */
    for (int i = layout->count; i-- > 0;) {
        int width = layout->widths[i];
        if (columns[i].kind == JG_COLUMN_LONG_TEXT && width > 0)
            layout->widths[i] = (int)jg_clamp(width + room - needed, 1, wanted[i]);
        needed += layout->widths[i] - width;
    }
}

static void draw_heading(const struct layout *layout, struct jg_box line)
{
    jg_fill(line, JG_INK_HEADING, " ");
    jg_take_left(&line, 1);
    for (int i = 0; i < layout->count; i++) {
        const struct jg_column *column = &layout->table->columns[i];
        if (!layout->widths[i])
            continue;
        struct jg_box cell = jg_take_left(&line, layout->widths[i] + GAP);
        int ink = i == layout->sorted_by ? JG_INK_CHOSEN : JG_INK_HEADING;
        if (column->kind == JG_COLUMN_NUMBER)
            jg_take_left(&cell, layout->widths[i] - jg_width_of(column->title));
        jg_put(&cell, ink, column->title);
        if (i == layout->sorted_by)
            jg_put(&cell, ink, jg_glyph(layout->is_rising ? JG_GLYPH_RISING : JG_GLYPH_FALLING));
    }
}

static void draw_guide(struct jg_box *cell, int ink, const char *guide)
{
    for (; *guide && cell->width > 2 * GUIDE_WIDTH; guide++)
        jg_put(cell, ink,
               *guide == '|'   ? jg_glyph(JG_GLYPH_TRUNK)
               : *guide == '+' ? jg_glyph(JG_GLYPH_BRANCH)
               : *guide == '`' ? jg_glyph(JG_GLYPH_LAST_BRANCH)
                               : "   ");
}

static void draw_row(const struct layout *layout, struct jg_box line, const struct jg_row *row,
                     bool is_chosen)
{
    int ink = is_chosen ? JG_INK_CHOSEN : (int)row->tone;
    if (is_chosen)
        jg_fill(line, ink, " ");
    jg_take_left(&line, 1);
    for (int i = 0; i < layout->count; i++) {
        if (!layout->widths[i])
            continue;
        enum jg_column_kind kind = layout->table->columns[i].kind;
        const char *text = jg_table_text_of(layout->table, row, i);
        struct jg_box cell = jg_take_left(&line, layout->widths[i]);
        jg_take_left(&line, GAP);
        if (has_guide(layout, i) && layout->sorted_by < 0)
            draw_guide(&cell, is_chosen ? ink : JG_FAINT, row->guide);
        if (kind == JG_COLUMN_BAR && *text)
            jg_draw_bar(cell, is_chosen ? ink : JG_INFO, row->cells[i].key, NAN);
        else
            (kind == JG_COLUMN_NUMBER ? jg_put_right : jg_put)(&cell, ink, text);
    }
}

static void settle(struct jg_grid *grid, const struct layout *layout, int step)
{
    for (int i = 0; grid->has_id && i < rows_of(layout); i++)
        grid->cursor = row_at(layout, i)->id == grid->id ? i : grid->cursor;
    grid->cursor = (int)jg_clamp((int64_t)grid->cursor + step, 0, jg_max(rows_of(layout) - 1, 0));
    grid->id = rows_of(layout) > 0 ? row_at(layout, grid->cursor)->id : 0;
    /* At the top it stays there, so that a sorted list goes on showing its leaders. */
    grid->has_id = grid->cursor > 0;
}

void jg_grid_move(struct jg_grid *grid, const struct jg_table *table, int rows)
{
    AUTO_LAYOUT layout = sort(grid, table);
    settle(grid, &layout, rows);
}

void jg_grid_sort_next(struct jg_grid *grid, const struct jg_table *table, int width)
{
    AUTO_LAYOUT layout = sort(grid, table);
    fit(&layout, width);
    int next = grid->sorted_by;
    while (next < layout.count &&
           (!layout.widths[next] || table->columns[next].kind == JG_COLUMN_BAR))
        next++;
    *grid = (struct jg_grid){.sorted_by = next < layout.count ? next + 1 : 0};
}

void jg_grid_draw(struct jg_grid *grid, struct jg_box box, const struct jg_table *table)
{
    AUTO_LAYOUT layout = sort(grid, table);
    fit(&layout, box.width);
    settle(grid, &layout, 0);

    int rows = rows_of(&layout);
    draw_heading(&layout, jg_take_top(&box, 1));
    if (box.height > 3 && (table->remark[0] || rows > box.height)) {
        struct jg_box line = jg_take_bottom(&box, 1);
        char place[40];
        snprintf(place, sizeof place, "  %d of %d ", grid->cursor + 1, rows);
        jg_put_right(&line, JG_FAINT, rows > box.height ? place : "");
        jg_take_left(&line, 1);
        jg_put(&line, JG_FAINT, table->remark);
    }
    grid->first = (int)jg_clamp(grid->first, grid->cursor - box.height + 1, grid->cursor);
    grid->first = (int)jg_max(jg_min(grid->first, rows - box.height), 0);
    for (int i = grid->first; i < rows && box.height > 0; i++)
        draw_row(&layout, jg_take_top(&box, 1), row_at(&layout, i), i == grid->cursor);
}

void jg_grid_draw_start(const struct jg_grid *grid, struct jg_box box, const struct jg_table *table)
{
    AUTO_LAYOUT layout = sort(grid, table);
    int rows = rows_of(&layout);
    if (rows == 0 || box.height < 2)
        return;
    fit(&layout, box.width);
    draw_heading(&layout, jg_take_top(&box, 1));
    if (rows > box.height && box.height > 2) {
        char more[40];
        struct jg_box line = jg_take_bottom(&box, 1);
        snprintf(more, sizeof more, " and %d more", rows - box.height);
        jg_put(&line, JG_FAINT, more);
    }
    for (int i = 0; i < rows && box.height > 0; i++)
        draw_row(&layout, jg_take_top(&box, 1), row_at(&layout, i), false);
}
