/* The page: one HTML file that loads nothing else. */
#pragma once

#include "views/listing/group_columns.h"

/* Appends the page of a job whose recordings are files. */
int jg_page_of_job(struct jg_buffer *out, const struct jg_job *job, struct jg_error *error);
/* Appends the page of many runs, which opens with a grouping of theirs, or else NULL. */
void jg_page_of_runs(struct jg_buffer *out, struct jg_listing *runs, struct jg_grouping *grouping);
/* Appends the collector's page, which holds no job and asks the API for them, and the
 * Content-Security-Policy to send it with. */
void jg_page_of_collector(struct jg_buffer *out, struct jg_buffer *policy, bool needs_token);

/* NULL if pages have their charts, else a sentence that says what to install. */
const char *jg_page_lack(void);
