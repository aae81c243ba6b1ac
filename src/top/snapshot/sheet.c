#include "top/snapshot/sheet.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

size_t jg_sheet_count(const struct jg_sheet *sheet)
{
    return sheet->text.failed ? 0 : JG_ITEM_COUNT(&sheet->rows, struct jg_row);
}

void jg_sheet_row(struct jg_sheet *sheet, int64_t id, enum jg_ink ink, const char *guide)
{
    struct jg_row row = {.id = id, .ink = ink};
    jg_text_copy(row.guide, sizeof row.guide, guide);
    jg_buffer_add(&sheet->rows, &row, sizeof row);
}

static void add_cell(struct jg_sheet *sheet, double key, const char *text)
{
    if (sheet->rows.failed || sheet->text.failed)
        return;
    struct jg_row *row = &JG_ITEMS(&sheet->rows, struct jg_row)[jg_sheet_count(sheet) - 1];
    row->cells[row->cell_count++] = (struct jg_cell){sheet->text.size, key};
    jg_buffer_add(&sheet->text, text, strlen(text) + 1);
}

void jg_sheet_text(struct jg_sheet *sheet, const char *text)
{
    add_cell(sheet, NAN, text);
}

void jg_sheet_cell(struct jg_sheet *sheet, double key, const char *format, ...)
{
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    add_cell(sheet, key, isnan(key) ? "" : text);
}

void jg_sheet_size(struct jg_sheet *sheet, double bytes)
{
    add_cell(sheet, bytes, isnan(bytes) ? "" : jg_format_size(bytes).text);
}

void jg_sheet_duration(struct jg_sheet *sheet, double seconds)
{
    add_cell(sheet, seconds, isnan(seconds) ? "" : jg_format_duration(seconds).text);
}

void jg_sheet_bar(struct jg_sheet *sheet, double share)
{
    add_cell(sheet, share, isfinite(share) ? " " : "");
}

const char *jg_sheet_text_of(const struct jg_sheet *sheet, const struct jg_row *row, int column)
{
    return column < row->cell_count ? sheet->text.data + row->cells[column].text : "";
}

void jg_sheet_free(struct jg_sheet *sheet)
{
    jg_buffer_free(&sheet->rows);
    jg_buffer_free(&sheet->text);
}
