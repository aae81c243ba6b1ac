/* Lines and tables that are worded once, and written as plain text or as Markdown. */
#pragma once

#include "views/model/table.h"
#include "views/text/style.h"

enum jg_line_kind {
    JG_LINE_PARAGRAPH,
    JG_LINE_HEADING,
    JG_LINE_ITEM, /* of a list */
};

struct jg_document {
    struct jg_buffer *out;
    bool is_markdown;
    struct jg_style style; /* of plain text */
    bool is_indented;      /* likewise */

    bool is_in_list;
};

/* A line is begun, gets words and users' text in any order, and is ended. */
void jg_document_begin_line(struct jg_document *document, enum jg_line_kind kind);
void jg_document_add_words(struct jg_document *document, const char *format, ...) JG_PRINTF(2);
/* For whatever may hold a command, a name or a path: any bytes. */
void jg_document_add_users_text(struct jg_document *document, const char *text);
void jg_document_end_line(struct jg_document *document);

/* A whole line of our own words. */
void jg_document_add_paragraph(struct jg_document *document, const char *format, ...) JG_PRINTF(2);
void jg_document_add_table(struct jg_document *document, const struct jg_table *table);
/* An empty line in plain text. Markdown has one before each block anyway. */
void jg_document_add_gap(struct jg_document *document);
/* Ends the last block, so that what is appended to the same file cannot become part of it. */
void jg_document_finish(struct jg_document *document);
