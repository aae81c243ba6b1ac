/* Makes the record of an exception or a crash from the job's message. */
#pragma once

#include "recorder/marks/inbox.h"
#include "recording/phases.h"

/* For JG_MARK_FAILURE and JG_MARK_CRASH. Fills in a zeroed failure, all but its time. */
void jg_failure_of_mark(struct jg_failure *failure, const struct jg_received_mark *received);
