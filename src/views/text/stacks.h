/* `jobgauge stacks`, for people. */
#pragma once

#include "analysis/job/job.h"
#include "views/text/style.h"

/* Unless `shows_all`, it folds idle threads, libraries' frames and processes that ended earlier. */
void jg_view_stacks_text(struct jg_buffer *out, const struct jg_style *style,
                         const struct jg_job *job, bool shows_all);
