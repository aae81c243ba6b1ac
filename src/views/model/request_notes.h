/* The sentences that go with the advice: what it covers, and what the line itself cannot say. */
#pragma once

#include "analysis/job/job.h"

/* Appends strings, which may hold any bytes. For a job without advice, one may say why. */
void jg_list_request_notes(struct jg_buffer *notes, const struct jg_job *job);
