/* The stacks' thread, which visits each Python process in turn. It ends when there are none. */
#pragma once

#include "recorder/stacks/shared.h"

/* Has a round begin now. Starts a thread if there is none. Call these with the lock. */
void jg_rounds_wake(struct jg_stacks_shared *shared);
/* If the thread is stuck in a read, leaves that process to it and starts another for the rest. */
void jg_rounds_check(struct jg_stacks_shared *shared, int64_t now_us);
