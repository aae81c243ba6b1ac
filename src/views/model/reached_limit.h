/* The system's limit that a job failed at, in words. */
#pragma once

#include "analysis/outcome/outcome.h"

/* Appends what follows "failed because": "/scratch is full". */
void jg_describe_reached_limit(struct jg_buffer *out, const struct jg_reached_limit *limit);
