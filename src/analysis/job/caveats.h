/* Sentences on how far to trust a summary. */
#ifndef JG_ANALYSIS_JOB_CAVEATS_H
#define JG_ANALYSIS_JOB_CAVEATS_H

#include "analysis/summary/summary.h"

/* Replaces the summary's caveats with those of its figures and of its digest. */
void jg_caveats_gather(struct jg_summary *summary);
/* Adds those of a job's other recordings. */
void jg_caveats_add_others(struct jg_job *job);

/* Appends a sentence about what could not be read, if anything. */
void jg_describe_damage(struct jg_buffer *out, const struct jg_damage *damage);

#endif
