/* The text summary of a job: one screen that leads with the answer. */
#pragma once

#include "analysis/job/job.h"
#include "views/text/style.h"

enum jg_text_detail {
    JG_AS_IT_ENDS, /* when the job's own traceback stands just above */
    JG_AFTERWARDS,
    JG_IN_FULL, /* every rank, process, phase and gauge, however many */
};

void jg_view_text(struct jg_buffer *out, const struct jg_style *style, const struct jg_job *job,
                  enum jg_text_detail detail);
/* Its last part alone: the line to paste, after an empty one. */
void jg_view_advice(struct jg_buffer *out, const struct jg_style *style, const struct jg_job *job);
/* What `report` ends with: where the job is recorded, after an empty line. */
void jg_view_recordings(struct jg_buffer *out, const struct jg_job *job);
