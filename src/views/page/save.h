/* Writes a page to a file: whole or not at all, and never over a recording. */
#pragma once

#include "base/buffer.h"

/* Fails for a path that must not take a page, so that a caller can ask before a long read. */
int jg_page_check_path(const char *path, struct jg_error *error);
int jg_page_save(const char *path, const struct jg_buffer *page, struct jg_error *error);
