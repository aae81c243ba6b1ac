/* Text in aligned columns. */
#ifndef JG_VIEWS_TABLE_H
#define JG_VIEWS_TABLE_H

#include "views/style.h"

enum {
    JG_MOST_COLUMNS = 12
};

/* Set `alignments`, add the heading's cells and then each row's, and print it once. */
struct jg_table {
    const char *alignments; /* 'l' or 'r' for each column */
    size_t cells;
    size_t widths[JG_MOST_COLUMNS];
    struct jg_buffer text;    /* of each cell, followed by a NUL */
    struct jg_buffer lengths; /* of size_t: each cell's, in characters */
};

/* The text may hold any bytes. */
void jg_table_add(struct jg_table *table, const char *format, ...) JG_PRINTF(2);
/* Adds the cells of a text that parts them by '|'. */
void jg_table_add_heading(struct jg_table *table, const char *cells);
/* Appends the table with each line after `indent`, and frees it. */
void jg_table_print(struct jg_table *table, struct jg_buffer *out, const struct jg_style *style,
                    const char *indent);

#endif
