#include "views/text/columns.h"

#include <limits.h>

#include "base/number.h"
#include "base/text.h"

enum {
    LONG_TEXT_CHARACTERS = 36,
    DEEPEST_INDENT = 4
};

/* Replaces `text` with a cell's, or for a NULL row with its title. Returns its width. */
static int text_of(struct jg_buffer *text, const struct jg_table *table, const struct jg_row *row,
                   int index)
{
    const struct jg_column *column = &table->columns[index];
    const char *cell = row ? jg_table_text_of(table, row, index) : column->title;
    bool is_long = row && column->kind == JG_COLUMN_LONG_TEXT;
    int indent = is_long ? 2 * (int)jg_min((int64_t)strlen(row->guide), DEEPEST_INDENT) : 0;
    jg_buffer_clear(text);
    jg_buffer_printf(text, "%*s", indent, "");
    return indent + (int)jg_text_add_printable(text, !*cell && column->format ? "-" : cell,
                                               is_long ? LONG_TEXT_CHARACTERS : PATH_MAX);
}

static void print_row(struct jg_buffer *out, const struct jg_table *table, const struct jg_row *row,
                      const int *widths)
{
    JG_AUTO_BUFFER text = {0};
    int blanks = 0;
    for (int i = 0; table->columns[i].title; i++) {
        if (widths[i] == 0)
            continue;
        int padding = widths[i] - text_of(&text, table, row, i);
        bool is_right = table->columns[i].kind == JG_COLUMN_NUMBER;
        blanks += is_right ? padding : 0;
        if (text.size > 0) {
            jg_buffer_printf(out, "%*s%s", blanks, "", text.data);
            blanks = 0;
        }
        blanks += (is_right ? 0 : padding) + 3;
    }
}

void jg_columns_print(struct jg_buffer *out, const struct jg_style *style,
                      const struct jg_table *table, const char *indent)
{
    JG_AUTO_BUFFER text = {0};
    int widths[JG_MOST_COLUMNS] = {0};
    out->failed |= table->text.failed;
    if (jg_table_count(table) == 0)
        return;
    for (int i = 0; table->columns[i].title; i++) {
        if (table->columns[i].spare >= JG_OPTIONAL_COLUMN || jg_table_column_is_empty(table, i))
            continue;
        widths[i] = text_of(&text, table, NULL, i);
        JG_EACH_ITEM (row, &table->rows, const struct jg_row)
            widths[i] = (int)jg_max(widths[i], text_of(&text, table, row, i));
    }
    jg_style_tone(out, style, JG_FAINT);
    jg_buffer_add_text(out, indent);
    print_row(out, table, NULL, widths);
    jg_style_tone(out, style, JG_PLAIN);
    jg_buffer_add_byte(out, '\n');
    JG_EACH_ITEM (row, &table->rows, const struct jg_row) {
        jg_buffer_add_text(out, indent);
        print_row(out, table, row, widths);
        jg_buffer_add_byte(out, '\n');
    }
}
