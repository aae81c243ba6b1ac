#include "views/table.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void jg_table_add(struct jg_table *table, const char *format, ...)
{
    char text[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    size_t length = jg_text_add_printable(&table->text, text, sizeof text);
    jg_buffer_add_byte(&table->text, '\0');
    jg_buffer_add(&table->lengths, &length, sizeof length);
    size_t *width = &table->widths[table->cells++ % strlen(table->alignments)];
    *width = length > *width ? length : *width;
}

void jg_table_add_heading(struct jg_table *table, const char *cells)
{
    for (const char *cell = cells;; cell++) {
        size_t length = strcspn(cell, "|");
        jg_table_add(table, "%.*s", (int)length, cell);
        cell += length;
        if (!*cell)
            return;
    }
}

void jg_table_print(struct jg_table *table, struct jg_buffer *out, const struct jg_style *style,
                    const char *indent)
{
    size_t columns = strlen(table->alignments);
    const char *cell = table->text.data;
    out->failed |= table->text.failed || table->lengths.failed;
    for (size_t i = 0; i < table->cells && !out->failed; i++, cell += strlen(cell) + 1) {
        size_t column = i % columns;
        bool last = column == columns - 1;
        bool right = table->alignments[column] == 'r';
        int padding = (int)(table->widths[column] - JG_ITEMS(&table->lengths, size_t)[i]);
        if (i == 0)
            jg_style_ink(out, style, JG_FAINT);
        jg_buffer_printf(out, "%s%*s%s%*s", column == 0 ? indent : "   ", right ? padding : 0, "",
                         cell, right || last ? 0 : padding, "");
        if (i == columns - 1)
            jg_style_ink(out, style, JG_PLAIN);
        if (last)
            jg_buffer_add_byte(out, '\n');
    }
    jg_buffer_free(&table->text);
    jg_buffer_free(&table->lengths);
}
