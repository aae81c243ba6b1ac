/* Finds where a brief call was made, by reading its caller until that is in the call again. */
#pragma once

#include "collect/stacks/reading.h"

/* Replaces `caller` with its best reading, which is not live if it was never under way. False if
 * other functions took turns with it in that place, and might as well have made the call. */
bool jg_repair_call(const struct jg_frame_reading *reading, struct jg_python_frame *caller,
                    const struct jg_python_frame *callee);
/* For two frames on one page. A call can be briefer than even one read, so this reads them until
 * the caller is at the same instruction twice in a row. */
void jg_confirm_call(const struct jg_frame_reading *reading, struct jg_python_frame *caller,
                     const struct jg_python_frame *callee);
