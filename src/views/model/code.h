/* What the views say of a job's Python code. Each function appends nothing if nothing is known, and
 * what it appends is fit for a terminal. */
#pragma once

#include "analysis/job/job.h"
#include "views/model/table.h"

/* No line is named for less memory than an interpreter takes to start. */
#define JG_LEAST_TOLD_BYTES (8.0 * JG_MIB)

/* "pt_data_worker (pid 4121) was at dataset.py:88 in __getitem__, and had grown by 9.2 GiB there."
 * An exception's place is in the outcome's evidence instead. */
void jg_describe_where(struct jg_buffer *out, const struct jg_job *job);
/* "Memory peaked at train.py:14 in build, and grew by 812 MiB there. It had grown by ..." */
void jg_describe_peak_lines(struct jg_buffer *out, const struct jg_job *job);
/* Where the time went. A row's id is the index in the job's list. Beyond `most_rows`, and below
 * `least_share` of all, those are left out that did least. */
struct jg_table jg_table_of_places(const struct jg_job *job, size_t most_rows, double least_share);
