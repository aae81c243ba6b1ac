#include "views/export/csv.h"

#include "base/text.h"

/* Spreadsheets run a cell that starts like a formula, quoted or not; an apostrophe stops them. In
 * some countries they also part cells at semicolons. */
void jg_csv_add_text(struct jg_buffer *out, const char *text)
{
    static const char formula_starts[] = "=+-@";
    if (!text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_")]) {
        jg_buffer_add_text(out, text);
        return;
    }
    JG_AUTO_BUFFER safe = {0};
    jg_text_add_printable(&safe, text, SIZE_MAX);
    jg_buffer_add_byte(out, '"');
    for (const char *at = jg_buffer_text(&safe); *at; at++) {
        char first = at[strspn(at, " \"")];
        if ((at == safe.data || at[-1] == ';') && first && strchr(formula_starts, first))
            jg_buffer_add_byte(out, '\'');
        if (*at == '"')
            jg_buffer_add_byte(out, '"');
        jg_buffer_add_byte(out, *at);
    }
    jg_buffer_add_byte(out, '"');
}
