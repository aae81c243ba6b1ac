/* Pieces of GitHub Flavored Markdown. */
#pragma once

#include "views/model/table.h"

/* Our own words, as they are. */
void jg_markdown_add_words(struct jg_buffer *out, const char *words);
/* Any bytes, as a code span. Backslashes would not do: GitHub finds mentions, issue numbers, emoji
 * and addresses after it has removed them, everywhere but in code. */
void jg_markdown_add_code(struct jg_buffer *out, const char *text);
/* A row of the tone JG_BAD is bold. */
void jg_markdown_add_table(struct jg_buffer *out, const struct jg_table *table);
