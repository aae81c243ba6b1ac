/* The causes of death that a recording can prove or suggest. Each function takes an outcome that
 * holds the plain status and adds its evidence. The first two return whether they have changed
 * the kind. */
#ifndef JG_ANALYSIS_OUTCOME_CAUSES_H
#define JG_ANALYSIS_OUTCOME_CAUSES_H

#include "analysis/digest/digest.h"
#include "analysis/outcome/outcome.h"

bool jg_judge_oom_kill(struct jg_outcome *outcome, const struct jg_digest *digest);
bool jg_judge_time_limit(struct jg_outcome *outcome, const struct jg_digest *digest);
void jg_judge_exceptions(struct jg_outcome *outcome, const struct jg_digest *digest);
/* These keep the kind. */
void jg_find_phase(struct jg_outcome *outcome, const struct jg_digest *digest);
void jg_judge_full_shm(struct jg_outcome *outcome, const struct jg_digest *digest);

#endif
