/* Runs the rules over a recording. */
#ifndef JG_ANALYSIS_FINDINGS_FINDINGS_H
#define JG_ANALYSIS_FINDINGS_FINDINGS_H

#include "analysis/findings/finding.h"
#include "analysis/outcome/outcome.h"
#include "analysis/summary/summary.h"

/* Adds to a buffer of struct jg_finding, which must be empty. */
void jg_findings_find(struct jg_buffer *findings, const struct jg_digest *digest,
                      const struct jg_summary *summary, const struct jg_outcome *outcome);
/* Whether one of the findings says what this alert said. */
bool jg_findings_cover_alert(const struct jg_buffer *findings, const struct jg_alert *alert);

#endif
