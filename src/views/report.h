/* `report` for callers that have only paths. */
#pragma once

#include "base/buffer.h"

/* Each appends a view of the latest job among these files and folders. */
typedef int jg_report(struct jg_buffer *out, const char *const *paths, size_t count,
                      struct jg_error *error);
jg_report jg_report_json; /* on one line */
jg_report jg_report_text; /* as in a log file */
jg_report jg_report_page, jg_report_page_data;
/* This one is of the latest 5,000 jobs, as `list --html` shows them. */
jg_report jg_report_runs_data;
