#include "views/listing/listing.h"

#include <ctype.h>
#include <time.h>

#include "base/text.h"

/* Beyond this, a table for people has no room for the gauges. */
enum {
    MOST_SHOWN_GAUGES = 8
};

struct jg_label jg_format_hours(double hours)
{
    struct jg_label label;
    snprintf(label.text, sizeof label.text, "%.*f",
             hours == 0 || hours >= 100 ? 0
             : hours >= 1               ? 1
                                        : 3,
             jg_at_most(hours, 1e15));
    return label;
}

struct jg_list_value jg_listing_value(struct jg_listing *listing,
                                      const struct jg_list_column *column, const void *row)
{
    if (column->get)
        return column->get(listing, row, column->place);
    return (struct jg_list_value){
        *(const double *)(const void *)((const char *)row + column->place), ""};
}

static bool is_known(struct jg_list_value value)
{
    return isfinite(value.number) || value.text[0];
}

static void add_date(struct jg_buffer *out, double unix_seconds)
{
    time_t seconds = (time_t)jg_at_most(unix_seconds, 0x1p40);
    struct tm local;
    char text[64] = "";
    if (localtime_r(&seconds, &local))
        strftime(text, sizeof text, "%Y-%m-%d %H:%M", &local);
    jg_buffer_add_text(out, text);
}

void jg_listing_describe(struct jg_buffer *out, struct jg_listing *listing,
                         const struct jg_list_column *column, const void *row)
{
    if (column->describe) {
        column->describe(out, listing, row);
        return;
    }
    struct jg_list_value value = jg_listing_value(listing, column, row);
    if (column->kind >= JG_LIST_TEXT || !is_known(value))
        jg_buffer_add_text(out, value.text);
    else if (column->kind == JG_LIST_DATE)
        add_date(out, value.number);
    else if (column->kind == JG_LIST_FLAG)
        jg_buffer_add_text(out, value.number > 0 ? "yes" : "no");
    else
        jg_buffer_add_text(out, column->format(value.number).text);
}

static bool is_known_in_any(struct jg_listing *listing, const struct jg_list_column *column)
{
    JG_EACH_ROW (row, listing) {
        if (is_known(jg_listing_value(listing, column, *row)))
            return true;
    }
    return false;
}

static bool is_present(struct jg_listing *listing, const struct jg_list_column *column)
{
    if (column->presence < JG_IF_NOT_ZERO)
        return is_known_in_any(listing, column);
    const char *first = NULL;
    JG_EACH_ROW (row, listing) {
        struct jg_list_value value = jg_listing_value(listing, column, *row);
        first = first ? first : value.text;
        if (column->presence == JG_IF_VARIED ? strcmp(first, value.text) != 0 : value.number > 0)
            return true;
    }
    return false;
}

bool jg_listing_shows(struct jg_listing *listing, const struct jg_list_column *column)
{
    if (listing->are_columns_chosen || column->presence <= JG_ALWAYS)
        return listing->are_columns_chosen || column->presence == JG_ALWAYS;
    int gauges = 0;
    for (const struct jg_list_column *earlier = JG_ITEMS(&listing->columns, struct jg_list_column);
         column->kind == JG_LIST_GAUGE && earlier < column && gauges < MOST_SHOWN_GAUGES; earlier++)
        gauges += earlier->kind == JG_LIST_GAUGE && is_present(listing, earlier);
    return gauges < MOST_SHOWN_GAUGES && is_present(listing, column);
}

static int folded(char letter)
{
    return letter == '-' || letter == ' ' ? '_' : tolower((unsigned char)letter);
}

static bool is_alike(const char *name, const char *typed)
{
    for (; name && folded(*name) == folded(*typed); name++, typed++) {
        if (!*name)
            return true;
    }
    return false;
}

/* As in "label.lr" for lr, which is its key only if another column has the name. */
static bool has_long_name(const struct jg_list_column *column, const char *typed)
{
    const char *prefix = column->kind == JG_LIST_LABEL   ? "label."
                         : column->kind == JG_LIST_GAUGE ? "gauge."
                                                         : NULL;
    return prefix && jg_text_starts(typed, prefix) &&
           strcmp(typed + strlen(prefix), column->alias) == 0;
}

const struct jg_list_column *jg_listing_find(struct jg_listing *listing, const char *name,
                                             struct jg_error *error)
{
    char typed[2 * sizeof(struct jg_run_key)];
    struct jg_trimmed trimmed = jg_text_trim(name, strnlen(name, sizeof typed - 1));
    jg_text_copy(typed, trimmed.size + 1, trimmed.at);
    const struct jg_list_column *alike = NULL, *own = NULL;
    struct jg_nearest nearest = {.typed = typed};
    JG_EACH_COLUMN (column, listing) {
        if (has_long_name(column, typed))
            return column;
        bool is_users = column->kind == JG_LIST_LABEL || column->kind == JG_LIST_GAUGE;
        const char *alias = is_users ? NULL : column->alias;
        own = !own && is_users && strcmp(column->alias, typed) == 0 ? column : own;
        if (strcmp(column->key, typed) == 0)
            alike = column;
        if (!alike && (is_alike(column->key, typed) || is_alike(alias, typed) ||
                       is_alike(column->title, typed)))
            alike = column;
        if (alias)
            jg_nearest_offer(&nearest, alias);
        jg_nearest_offer(&nearest, column->key);
    }
    /* A label called "gpus" or "job" is what is meant if no run has any of those. */
    if (own && !(alike && is_known_in_any(listing, alike)))
        return own;
    if (!alike)
        jg_refuse(error, "there is no column '%.60s': %s '%.110s'%s", typed,
                  jg_nearest_is_close(&nearest) ? "did you mean" : "the nearest is", nearest.best,
                  jg_nearest_is_close(&nearest) ? "?" : ". The first line of --format csv has all");
    return alike;
}

int jg_listing_choose(struct jg_listing *listing, const char *names, struct jg_error *error)
{
    JG_AUTO_BUFFER copy = {0};
    JG_AUTO_BUFFER chosen = {0};
    jg_buffer_add_text(&copy, names);
    for (char *rest = copy.data, *name; (name = strsep(&rest, ","));) {
        if (jg_text_trim(name, strlen(name)).size == 0)
            continue;
        const struct jg_list_column *column = jg_listing_find(listing, name, error);
        if (!column)
            return -error->code;
        jg_buffer_add(&chosen, column, sizeof *column);
    }
    if (chosen.size == 0)
        return jg_refuse(error, "name some columns, such as name,memory,time");
    jg_buffer_clear(&listing->columns);
    jg_buffer_add(&listing->columns, chosen.data, chosen.size);
    listing->are_columns_chosen = true;
    return 0;
}

struct sort_key {
    const void *row;
    size_t place;
    double number;
    const char *text;
    int sign;
};

/* Among a label's values, the numbers come before the words. */
static int by_key(const void *a, const void *b)
{
    const struct sort_key *left = a, *right = b;
    int order = !isfinite(left->number) - !isfinite(right->number);
    if (order == 0 && isfinite(left->number))
        order = left->sign * JG_COMPARE(right->number, left->number);
    else if (order == 0)
        order = left->text[0] && right->text[0] ? left->sign * strverscmp(left->text, right->text)
                                                : !left->text[0] - !right->text[0];
    return order ? order : JG_COMPARE(left->place, right->place);
}

void jg_listing_sort(struct jg_listing *listing, const struct jg_list_column *column,
                     bool is_reversed)
{
    JG_AUTO_BUFFER keys = {0};
    JG_AUTO_BUFFER texts = {0};
    JG_EACH_ROW (row, listing) {
        struct jg_list_value value = jg_listing_value(listing, column, *row);
        struct sort_key key = {*row, texts.size, value.number, NULL, is_reversed ? -1 : 1};
        jg_buffer_add(&texts, value.text, strlen(value.text) + 1);
        jg_buffer_add(&keys, &key, sizeof key);
    }
    listing->rows.failed |= keys.failed || texts.failed;
    if (listing->rows.failed)
        return;
    JG_EACH_ITEM (key, &keys, struct sort_key)
        key->text = texts.data + key->place;
    jg_buffer_sort(&keys, sizeof(struct sort_key), by_key);
    jg_buffer_clear(&listing->rows);
    JG_EACH_ITEM (key, &keys, const struct sort_key)
        jg_buffer_add(&listing->rows, &key->row, sizeof key->row);
}

bool jg_listing_has_failed(const struct jg_listing *listing)
{
    return listing->columns.failed || listing->rows.failed || listing->keys.failed ||
           listing->scratch.failed || listing->runs->list.failed;
}

void jg_listing_free(struct jg_listing *listing)
{
    jg_buffer_free(&listing->columns);
    jg_buffer_free(&listing->rows);
    jg_buffer_free(&listing->keys);
    jg_map_free(&listing->words);
    jg_buffer_free(&listing->scratch);
}
