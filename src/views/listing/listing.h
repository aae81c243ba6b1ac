/* Runs or groups of them as rows, with the columns that they can have. Every form of `list` draws
 * from this. */
#pragma once

#include "analysis/runs/runs.h"
#include "base/units.h"

struct jg_listing;
struct jg_list_column;

/* NAN and "" where unknown. A label that is a number has both. */
struct jg_list_value {
    double number;
    const char *text; /* valid until the listing gives another */
};

enum jg_list_kind {
    JG_LIST_NUMBER,
    JG_LIST_WHOLE_NUMBER,
    JG_LIST_DATE, /* seconds since 1970 */
    JG_LIST_FLAG,
    JG_LIST_GAUGE,
    JG_LIST_TEXT, /* from here on, a value is a text */
    JG_LIST_LABEL,
};

/* When a table for people has the column, unless the user chooses. */
enum jg_list_presence {
    JG_ON_REQUEST,
    JG_ALWAYS,
    JG_IF_KNOWN,
    JG_IF_ROOM, /* and known */
    JG_IF_NOT_ZERO,
    JG_IF_VARIED,
};

struct jg_list_column {
    const char *key;   /* with its unit, as in CSV */
    const char *alias; /* shorter, or NULL */
    const char *title;
    enum jg_list_kind kind;
    enum jg_list_presence presence;
    size_t place; /* the offset of a double in the row, unless there is a `get` */
    struct jg_label (*format)(double value);
    struct jg_list_value (*get)(struct jg_listing *listing, const void *row, size_t place);
    /* Appends what people are shown, if that is not the value. */
    void (*describe)(struct jg_buffer *out, struct jg_listing *listing, const void *row);
};

/* Zero it, and set `runs`. */
struct jg_listing {
    const struct jg_runs *runs;
    struct jg_buffer columns; /* of struct jg_list_column */
    struct jg_buffer rows;    /* of const void * */
    bool are_columns_chosen;
    struct jg_buffer keys; /* the text of some columns' keys */
    struct jg_map words;   /* see differences.h */
    struct jg_buffer scratch;
};

#define JG_EACH_COLUMN(column, listing) \
    JG_EACH_ITEM (column, &(listing)->columns, const struct jg_list_column)
#define JG_EACH_ROW(row, listing) JG_EACH_ITEM (row, &(listing)->rows, const void *)

static inline size_t jg_listing_count(const struct jg_listing *listing)
{
    return JG_ITEM_COUNT(&listing->rows, const void *);
}

struct jg_list_value jg_listing_value(struct jg_listing *listing,
                                      const struct jg_list_column *column, const void *row);
/* Appends the value as people read it, or nothing if it is unknown. It may hold any bytes. */
void jg_listing_describe(struct jg_buffer *out, struct jg_listing *listing,
                         const struct jg_list_column *column, const void *row);
bool jg_listing_shows(struct jg_listing *listing, const struct jg_list_column *column);

/* By its key, alias or title. NULL if there is none, with the nearest in the error. */
const struct jg_list_column *jg_listing_find(struct jg_listing *listing, const char *name,
                                             struct jg_error *error);
/* Keeps only the columns in a list with commas, in that order. */
int jg_listing_choose(struct jg_listing *listing, const char *names, struct jg_error *error);
/* Numbers from the largest, and texts from A, unless `is_reversed`. Unknown values come last. */
void jg_listing_sort(struct jg_listing *listing, const struct jg_list_column *column,
                     bool is_reversed);
bool jg_listing_has_failed(const struct jg_listing *listing);
void jg_listing_free(struct jg_listing *listing);
#define JG_AUTO_LISTING __attribute__((cleanup(jg_listing_free))) struct jg_listing

struct jg_label jg_format_hours(double hours);
