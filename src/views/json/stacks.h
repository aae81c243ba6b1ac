/* `jobgauge stacks --json`. */
#pragma once

#include "analysis/job/job.h"
#include "base/json.h"

/* Unless `shows_all`, it leaves out the processes that ended earlier. */
void jg_view_stacks_json(struct jg_json *json, const struct jg_job *job, bool shows_all);
