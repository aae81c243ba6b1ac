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

/* The time between a scheduler's SIGTERM and its SIGKILL is seldom longer. */
#define JG_LONGEST_GRACE_SECONDS 330.0

/* Finds whether the job ended because it was told to. The causes below use that. */
void jg_find_stop(struct jg_outcome *outcome, const struct jg_digest *digest);
/* The alert whose action ended the job, or NULL. */
const struct jg_alert *jg_find_ending_alert(const struct jg_outcome *outcome,
                                            const struct jg_digest *digest);

/* Whether it is what Python raises when the process at the other end has gone. */
bool jg_failure_tells_of_loss(const struct jg_failure *failure);

/* These may change the outcome's kind. The first two return whether they did. */
bool jg_judge_oom_kill(struct jg_outcome *outcome, const struct jg_digest *digest);
bool jg_judge_time_limit(struct jg_outcome *outcome, const struct jg_digest *digest);
void jg_judge_exceptions(struct jg_outcome *outcome, const struct jg_digest *digest);
void jg_judge_crash(struct jg_outcome *outcome, const struct jg_digest *digest);
void jg_judge_stop(struct jg_outcome *outcome, const struct jg_digest *digest);
void jg_judge_system_limits(struct jg_outcome *outcome, const struct jg_digest *digest);
/* These keep the kind. */
void jg_find_last_phase(struct jg_outcome *outcome, const struct jg_digest *digest);
void jg_find_where(struct jg_outcome *outcome, const struct jg_digest *digest);
void jg_judge_full_shm(struct jg_outcome *outcome, const struct jg_digest *digest);
