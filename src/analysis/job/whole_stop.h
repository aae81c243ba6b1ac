/* Whether a job was ended as a whole, as by a cancel or a time limit, so that no rank is to blame
 * however each then died. */
#pragma once

#include "analysis/job/rank.h"

/* `first` is the first of the ranks to fail. Returns the rank that knows most of why the job was
 * ended; or NULL if it was not, and `first` is the cause. */
const struct jg_rank *jg_find_whole_stop(const struct jg_rank *ranks, size_t count,
                                         const struct jg_rank *first);
