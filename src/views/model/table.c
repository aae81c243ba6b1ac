#include "views/model/table.h"

#include "base/number.h"
#include "base/text.h"

size_t jg_table_count(const struct jg_table *table)
{
    return table->text.failed ? 0 : JG_ITEM_COUNT(&table->rows, struct jg_row);
}

void jg_table_add_row(struct jg_table *table, int64_t id, enum jg_tone tone, const char *guide)
{
    struct jg_row row = {.id = id, .tone = tone};
    jg_text_copy(row.guide, sizeof row.guide, guide);
    jg_buffer_add(&table->rows, &row, sizeof row);
    table->text.failed |= table->rows.failed;
}

static struct jg_row *last_row(const struct jg_table *table)
{
    return &JG_ITEMS(&table->rows, struct jg_row)[jg_table_count(table) - 1];
}

static void add_cell(struct jg_table *table, double key, const char *text)
{
    if (table->text.failed)
        return;
    struct jg_row *row = last_row(table);
    row->cells[row->cell_count++] = (struct jg_table_cell){table->text.size, key};
    jg_buffer_add(&table->text, text, strlen(text) + 1);
}

void jg_table_add_text(struct jg_table *table, const char *text)
{
    add_cell(table, NAN, text);
}

void jg_table_add_users_text(struct jg_table *table, const char *text)
{
    add_cell(table, NAN, text);
    if (!table->text.failed)
        last_row(table)->is_users[last_row(table)->cell_count - 1] = true;
}

void jg_table_add_cell(struct jg_table *table, double key, const char *format, ...)
{
    char text[256];
    JG_FORMAT_INTO(text, format);
    add_cell(table, key, text);
}

void jg_table_add_numbers(struct jg_table *table, const double *values, size_t count)
{
    for (size_t i = 0; i < count && !table->text.failed; i++) {
        const struct jg_column *column = &table->columns[last_row(table)->cell_count];
        if (column->kind == JG_COLUMN_BAR)
            add_cell(table, values[i], isfinite(values[i]) ? " " : "");
        else
            add_cell(table, values[i], isnan(values[i]) ? "" : column->format(values[i]).text);
    }
}

const char *jg_table_text_of(const struct jg_table *table, const struct jg_row *row, int column)
{
    return column < row->cell_count ? table->text.data + row->cells[column].text : "";
}

bool jg_table_column_is_empty(const struct jg_table *table, int column)
{
    for (size_t i = 0; i < jg_table_count(table); i++) {
        if (*jg_table_text_of(table, &JG_ITEMS(&table->rows, struct jg_row)[i], column))
            return false;
    }
    return true;
}

void jg_table_free(struct jg_table *table)
{
    jg_buffer_free(&table->rows);
    jg_buffer_free(&table->text);
}
