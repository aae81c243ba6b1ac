/* Diagnoses one recording: runs the rule of each finding, and leaves out mere symptoms. */
#pragma once

#include "analysis/findings/finding.h"
#include "analysis/outcome/outcome.h"
#include "analysis/summary/summary.h"

/* Adds to a buffer of struct jg_finding, which must be empty. */
void jg_findings_find(struct jg_buffer *findings, const struct jg_digest *digest,
                      const struct jg_summary *summary, const struct jg_outcome *outcome);
/* Whether a finding reports the same problem as this alert, so that a summary needs only one. */
bool jg_findings_cover_alert(const struct jg_buffer *findings, const struct jg_alert *alert);
