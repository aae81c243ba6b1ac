/* Lays out any number of columns of text. */
#pragma once

#include "views/text/style.h"

/* Zeroed, it is empty. Add all the columns, and then the cells row by row. */
struct jg_text_grid {
    struct jg_buffer columns, widths, cells;
};

void jg_text_grid_add_column(struct jg_text_grid *grid, const char *title, bool is_right);
/* The text may hold any bytes, and is cut at `limit` characters. */
void jg_text_grid_add_cell(struct jg_text_grid *grid, int indent, const char *text, size_t limit);
int jg_text_grid_width(const struct jg_text_grid *grid);
/* Each line comes after `indent`. */
void jg_text_grid_print(struct jg_buffer *out, const struct jg_style *style,
                        const struct jg_text_grid *grid, const char *indent);
void jg_text_grid_free(struct jg_text_grid *grid);
#define JG_AUTO_TEXT_GRID __attribute__((cleanup(jg_text_grid_free))) struct jg_text_grid
