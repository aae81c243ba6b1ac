/* A progress line on the terminal, for reads of recordings that take over a second. */
#pragma once

#include "analysis/catalog/catalog.h"

/* Call before looking for recordings. */
void jg_progress_begin(void);
/* From now on, these are going to be read. A further call adds to that. */
void jg_progress_expect(const struct jg_catalog *catalog);
void jg_progress_end(void);
