/* Looks for a refusal at the end of the job's standard error, where that is a file, as a batch
 * job's is. A refused call leaves no other trace. */
#pragma once

#include <sys/types.h>

#include "base/refusals.h"
#include "collect/errand.h"

/* `holder` has the file as its standard error. What lies before `from` is older than the job. */
struct jg_errand *jg_log_end_ask(pid_t holder, int64_t from);
/* NULL without an answer by the deadline, or without a refusal. */
const struct jg_refusal_phrase *jg_log_end_await(struct jg_errand *errand, int64_t deadline_us);
