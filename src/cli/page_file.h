/* The option --html of `report` and `list`. */
#pragma once

#include "base/buffer.h"

/* Fails for a path that must not take a page, so that a caller can ask before a long read. */
int jg_check_html_option(const char *path, struct jg_error *error);
/* Saves the page, or for the path "-" appends it to `out`. Returns an exit code. */
int jg_deliver_page(struct jg_buffer *out, const struct jg_buffer *page, const char *path);
