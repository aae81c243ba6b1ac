/* Text as a cell of CSV. */
#pragma once

#include "base/buffer.h"

/* The text may hold any bytes. No spreadsheet takes the cell for a formula. */
void jg_csv_add_text(struct jg_buffer *out, const char *text);
