/* A table that has not been laid out yet. */
#ifndef JG_TOP_SNAPSHOT_SHEET_H
#define JG_TOP_SNAPSHOT_SHEET_H

#include "base/units.h"
#include "views/style.h"

enum {
    JG_MOST_SHEET_COLUMNS = 16,
    JG_GUIDE_LEVELS = 15
};

enum jg_column_kind {
    JG_COLUMN_TEXT,
    JG_COLUMN_LONG_TEXT, /* is cut to fit, and follows the row's guide */
    JG_COLUMN_NUMBER,
    JG_COLUMN_BAR, /* its key is a share from 0 to 1 */
};

struct jg_column {
    const char *title; /* NULL ends a list of them */
    enum jg_column_kind kind;
    int spare; /* the highest is left out first on a narrow screen; 0 never */
};

struct jg_cell {
    size_t text; /* an offset into the sheet's text */
    double key;  /* to sort by; NAN sorts by the text */
};

struct jg_row {
    int64_t id; /* the same from one update to the next */
    enum jg_ink ink;
    /* The branches of a tree: for each level '|' or ' ', and for the last '+' or '`'. */
    char guide[JG_GUIDE_LEVELS + 1];
    struct jg_cell cells[JG_MOST_SHEET_COLUMNS];
    int cell_count;
};

/* Zero it, then set `columns`. A column whose cells are all empty is not shown. */
struct jg_sheet {
    const struct jg_column *columns;
    const char *remark; /* static, or NULL */
    struct jg_buffer rows;
    struct jg_buffer text;
};

/* Begins a row, to which the others add cells. */
void jg_sheet_row(struct jg_sheet *sheet, int64_t id, enum jg_ink ink, const char *guide);
/* The text may hold any bytes. */
void jg_sheet_text(struct jg_sheet *sheet, const char *text);
/* With NAN for a key these add an empty cell. */
void jg_sheet_cell(struct jg_sheet *sheet, double key, const char *format, ...) JG_PRINTF(3);
void jg_sheet_size(struct jg_sheet *sheet, double bytes);
void jg_sheet_duration(struct jg_sheet *sheet, double seconds);
void jg_sheet_bar(struct jg_sheet *sheet, double share);

size_t jg_sheet_count(const struct jg_sheet *sheet);
const char *jg_sheet_text_of(const struct jg_sheet *sheet, const struct jg_row *row, int column);
void jg_sheet_free(struct jg_sheet *sheet);

#endif
