/* For `report` and `stacks`: finds a job by its id. */
#pragma once

#include "analysis/job/submissions.h"
#include "options/command.h"

extern const struct jg_option jg_job_option;
#define JG_EMPTY_JOB_ID "--job needs a job's id, such as 4711"

/* Shows one job made of all the steps of a scheduler's job. For an array it takes a task that
 * failed, or else the largest, and for a requeued job the last attempt. Returns an exit code. */
int jg_submissions_show_job(struct jg_submissions *submissions, const char *id,
                            void (*show)(void *context, struct jg_job *job), void *context);
