/* The caveats of a report: sentences on what its figures leave out, or how uncertain they are. */
#pragma once

#include "analysis/job/job.h"

/* Takes the reason why a recording could not be read. */
#define JG_LEFT_OUT_FORMAT "A recording is left out: %s."

/* Call when the rest of the job is made. */
void jg_caveats_find(struct jg_job *job);
/* Adds a caveat for a recording that the caller could not read. */
void jg_caveats_add_complaint(struct jg_job *job, const char *complaint);
/* Appends a sentence about what could not be read, if anything. */
void jg_describe_damage(struct jg_buffer *out, const struct jg_damage *damage);
