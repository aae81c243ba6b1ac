#include "views/text/document.h"

#include "base/text.h"
#include "views/text/columns.h"
#include "views/text/markdown.h"

enum {
    LONGEST_WORDS = 512
};

static const char *indent_of(const struct jg_document *document)
{
    return document->is_indented || document->is_in_list ? "  " : "";
}

void jg_document_begin_line(struct jg_document *document, enum jg_line_kind kind)
{
    static const char *const markers[] = {
        [JG_LINE_PARAGRAPH] = "", [JG_LINE_HEADING] = "### ", [JG_LINE_ITEM] = "- "};
    bool continues_list = document->is_in_list && kind == JG_LINE_ITEM;
    document->is_in_list = kind == JG_LINE_ITEM;
    if (document->is_markdown)
        jg_buffer_printf(document->out, "%s%s", continues_list ? "" : "\n", markers[kind]);
    else
        jg_buffer_add_text(document->out, indent_of(document));
}

void jg_document_add_words(struct jg_document *document, const char *format, ...)
{
    char words[LONGEST_WORDS];
    JG_FORMAT_INTO(words, format);
    (document->is_markdown ? jg_markdown_add_words : jg_buffer_add_text)(document->out, words);
}

void jg_document_add_users_text(struct jg_document *document, const char *text)
{
    if (document->is_markdown)
        jg_markdown_add_code(document->out, text);
    else
        jg_text_add_printable(document->out, text, SIZE_MAX);
}

void jg_document_end_line(struct jg_document *document)
{
    jg_buffer_add_byte(document->out, '\n');
}

void jg_document_add_paragraph(struct jg_document *document, const char *format, ...)
{
    char words[LONGEST_WORDS];
    JG_FORMAT_INTO(words, format);
    jg_document_begin_line(document, JG_LINE_PARAGRAPH);
    jg_document_add_words(document, "%s", words);
    jg_document_end_line(document);
}

void jg_document_add_table(struct jg_document *document, const struct jg_table *table)
{
    document->is_in_list = false;
    document->out->failed |= table->text.failed;
    if (!document->is_markdown) {
        jg_columns_print(document->out, &document->style, table, indent_of(document));
    } else if (jg_table_count(table) > 0) {
        jg_buffer_add_byte(document->out, '\n');
        jg_markdown_add_table(document->out, table);
    }
}

void jg_document_add_gap(struct jg_document *document)
{
    if (!document->is_markdown)
        jg_buffer_add_byte(document->out, '\n');
}

void jg_document_finish(struct jg_document *document)
{
    if (document->is_markdown && document->out->size > 0)
        jg_buffer_add_byte(document->out, '\n');
}
