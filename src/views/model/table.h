/* A table that has not been laid out yet: columns, and cells with their text and a number to sort
 * by. It borrows nothing but its columns. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "views/model/tone.h"

enum {
    JG_MOST_COLUMNS = 16,
    JG_GUIDE_LEVELS = 15,
    JG_OPTIONAL_COLUMN = 5 /* from this `spare` on, the text summary leaves a column out */
};

enum jg_column_kind {
    JG_COLUMN_TEXT,
    JG_COLUMN_LONG_TEXT, /* is cut to fit, and follows the row's guide */
    JG_COLUMN_NUMBER,
    JG_COLUMN_BAR, /* for the column before it; its key is a share from 0 to 1 */
};

/* A list of them ends with a NULL title. */
struct jg_column {
    const char *title;
    enum jg_column_kind kind;
    int spare; /* the highest is left out first on a narrow screen; 0 never */
    struct jg_label (*format)(double value);
    enum jg_hue hue;
};

/* clang-format off */
#define JG_TEXT(title, spare) {title, JG_COLUMN_TEXT, spare, NULL, JG_HUE_OTHER}
#define JG_LONG_TEXT(title, spare) {title, JG_COLUMN_LONG_TEXT, spare, NULL, JG_HUE_OTHER}
#define JG_NUMBER(title, spare, format) {title, JG_COLUMN_NUMBER, spare, format, JG_HUE_OTHER}
#define JG_BAR(spare, hue) {"", JG_COLUMN_BAR, spare, NULL, hue}
/* clang-format on */

struct jg_table_cell {
    size_t text; /* an offset into the table's text */
    double key;  /* to sort by; NAN sorts by the text */
};

struct jg_row {
    int64_t id; /* the same from one update to the next */
    enum jg_tone tone;
    /* The branches of a tree: for each level '|' or ' ', and for the last '+' or '`'. */
    char guide[JG_GUIDE_LEVELS + 1];
    struct jg_table_cell cells[JG_MOST_COLUMNS];
    bool is_users[JG_MOST_COLUMNS]; /* the cell has a name or a path, which is never markup */
    int cell_count;
};

/* Zero it, then set `columns`. No view shows a column whose cells are all empty. */
struct jg_table {
    const struct jg_column *columns;
    char remark[160];
    size_t left_out; /* rows */
    struct jg_buffer rows;
    struct jg_buffer text;
};

/* Begins a row, to which the next calls add cells. */
void jg_table_add_row(struct jg_table *table, int64_t id, enum jg_tone tone, const char *guide);
/* The text may hold any bytes. */
void jg_table_add_text(struct jg_table *table, const char *text);
void jg_table_add_users_text(struct jg_table *table, const char *text);
/* For a cell that its column cannot format. */
void jg_table_add_cell(struct jg_table *table, double key, const char *format, ...) JG_PRINTF(3);
/* Each in its column's format, or as its bar. NAN gives an empty cell. */
void jg_table_add_numbers(struct jg_table *table, const double *values, size_t count);
#define JG_TABLE_ADD(table, ...)                         \
    jg_table_add_numbers(table, (double[]){__VA_ARGS__}, \
                         sizeof(double[]){__VA_ARGS__} / sizeof(double))

size_t jg_table_count(const struct jg_table *table);
const char *jg_table_text_of(const struct jg_table *table, const struct jg_row *row, int column);
bool jg_table_column_is_empty(const struct jg_table *table, int column);
void jg_table_free(struct jg_table *table);
#define JG_AUTO_TABLE __attribute__((cleanup(jg_table_free))) struct jg_table
