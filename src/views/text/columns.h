/* Draws a table as text in aligned columns. */
#pragma once

#include "views/model/table.h"
#include "views/text/style.h"

/* Each line comes after `indent`. Bars and optional columns are left out. */
void jg_columns_print(struct jg_buffer *out, const struct jg_style *style,
                      const struct jg_table *table, const char *indent);
