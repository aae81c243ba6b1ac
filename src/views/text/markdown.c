#include "views/text/markdown.h"

#include "base/text.h"

enum {
    /* GitHub's parser knows no delimiter of over 80 backticks. A text of this length cannot hold a
     * run of every length up to that. */
    LONGEST_CODE = 3000
};

void jg_markdown_add_words(struct jg_buffer *out, const char *words)
{
    for (; *words; words++) {
        if (strchr("\\`*_~[]<>&|#$", *words))
            jg_buffer_add_byte(out, '\\');
        jg_buffer_add_byte(out, *words);
    }
}

static bool has_backtick_run(const char *text, size_t length)
{
    for (size_t run; (text = strchr(text, '`')); text += run) {
        run = strspn(text, "`");
        if (run == length)
            return true;
    }
    return false;
}

static void add_code(struct jg_buffer *out, const char *text, bool is_in_table)
{
    JG_AUTO_BUFFER printable = {0};
    JG_AUTO_BUFFER delimiter = {0};
    jg_text_add_printable(&printable, text, LONGEST_CODE);
    const char *code = jg_buffer_text(&printable);
    while (*code && !delimiter.failed &&
           (delimiter.size == 0 || has_backtick_run(code, delimiter.size)))
        jg_buffer_add_byte(&delimiter, '`');
    out->failed |= printable.failed || delimiter.failed;
    /* A parser takes one space off each end, unless there is nothing else. */
    bool is_padded = code[strspn(code, " ")] &&
                     (strchr("` ", code[0]) || strchr("` ", code[printable.size - 1]));
    jg_buffer_printf(out, "%s%s", jg_buffer_text(&delimiter), is_padded ? " " : "");
    for (; *code; code++) {
        /* A row is split into cells before its code spans are found. */
        if (*code == '|' && is_in_table)
            jg_buffer_add_byte(out, '\\');
        jg_buffer_add_byte(out, *code);
    }
    jg_buffer_printf(out, "%s%s", is_padded ? " " : "", jg_buffer_text(&delimiter));
}

void jg_markdown_add_code(struct jg_buffer *out, const char *text)
{
    add_code(out, text, false);
}

static void add_cell(struct jg_buffer *out, const struct jg_table *table, const struct jg_row *row,
                     int column)
{
    const char *text = jg_table_text_of(table, row, column);
    if (row->is_users[column]) {
        add_code(out, text, true);
        return;
    }
    /* A parser drops the spaces that indent a cell. */
    for (; jg_text_starts(text, "  "); text += 2)
        jg_buffer_add_text(out, "&emsp;");
    const char *emphasis = *text && row->tone == JG_BAD ? "**" : "";
    jg_buffer_add_text(out, emphasis);
    jg_markdown_add_words(out, text);
    jg_buffer_add_text(out, emphasis);
}

void jg_markdown_add_table(struct jg_buffer *out, const struct jg_table *table)
{
    int shown[JG_MOST_COLUMNS], count = 0;
    for (int i = 0; table->columns[i].title; i++) {
        if (jg_table_column_is_empty(table, i))
            continue;
        shown[count++] = i;
        jg_buffer_add_text(out, "| ");
        jg_markdown_add_words(out, table->columns[i].title);
        jg_buffer_add_byte(out, ' ');
    }
    jg_buffer_add_text(out, "|\n");
    for (int i = 0; i < count; i++)
        jg_buffer_add_text(out,
                           table->columns[shown[i]].kind == JG_COLUMN_NUMBER ? "| --: " : "| --- ");
    jg_buffer_add_text(out, "|\n");
    JG_EACH_ITEM (row, &table->rows, const struct jg_row) {
        for (int i = 0; i < count; i++) {
            jg_buffer_add_text(out, "| ");
            add_cell(out, table, row, shown[i]);
            jg_buffer_add_byte(out, ' ');
        }
        jg_buffer_add_text(out, "|\n");
    }
}
