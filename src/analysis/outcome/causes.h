/* The causes of a job's end that its recording can prove or suggest. Each function takes an outcome
 * that holds the exit status, and adds its evidence. */
#pragma once

#include "analysis/digest/digest.h"
#include "analysis/outcome/outcome.h"

/* A memory limit or /dev/shm counts as full from this share on. */
#define JG_FULL_SHARE 0.98
/* A job that ends this soon after one of its processes ended because of that process, which takes
 * a moment to free its memory before its parent can follow. */
#define JG_FOLLOWING_SECONDS 5.0

/* These may change the outcome's kind. The first two return whether they did. */
bool jg_judge_oom_kill(struct jg_outcome *outcome, const struct jg_digest *digest);
bool jg_judge_time_limit(struct jg_outcome *outcome, const struct jg_digest *digest);
void jg_judge_exceptions(struct jg_outcome *outcome, const struct jg_digest *digest);
/* These keep the kind. */
void jg_find_last_phase(struct jg_outcome *outcome, const struct jg_digest *digest);
void jg_judge_full_shm(struct jg_outcome *outcome, const struct jg_digest *digest);
