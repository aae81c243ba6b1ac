/* The long lists of numbers in a page, in as few bytes as JSON allows. */
#pragma once

#include "base/json.h"

/* Each to so many significant digits. If all are the same, the list has only the first. */
void jg_page_put_numbers(struct jg_json *json, const char *key, const double *values, size_t count,
                         int digits);
/* Likewise, one column of `rows`, which are of `width` doubles each. */
void jg_page_put_column(struct jg_json *json, const char *key, const struct jg_buffer *rows,
                        size_t index, size_t width, int digits);
