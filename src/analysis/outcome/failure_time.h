/* When a recording's trouble began, by which a job's ranks are put in order. */
#pragma once

#include "analysis/outcome/outcome.h"

struct jg_digest;

/* In seconds since its start; NAN if it did not fail. */
double jg_failed_after(const struct jg_digest *digest, const struct jg_outcome *outcome);
