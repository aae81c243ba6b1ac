/* Decides how a recording ended: from its exit status, and then from each cause in causes.h. */
#pragma once

#include "analysis/outcome/outcome.h"

struct jg_digest;

void jg_outcome_find(struct jg_outcome *outcome, const struct jg_digest *digest);
/* Reads a whole recording, and gives only the kind of its outcome. */
int jg_outcome_read_kind(enum jg_outcome_kind *kind, const char *path, struct jg_error *error);
