/* Describes every thread of a job that makes no progress. */
#pragma once

#include "recorder/stall/reader.h"
#include "recording/stall.h"

/* Replaces `threads` with struct jg_stalled_thread, whose stacks are of the job's table. Call it
 * when all processes have been read, and their roles assigned. It may block. */
void jg_stall_take_snapshot(struct jg_stall_reader *reader, struct jg_buffer *threads);
