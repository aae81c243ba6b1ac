/* Makes the watcher small. The OOM killer picks the process with the largest resident size. Where a
 * job fills /dev/shm with small tools, that could be the watcher, for code that it ran once. */
#pragma once

#include "base/clock.h"

/* Soon, but so late that a brief job does not pay for it. */
#define JG_DROP_CODE_AFTER_US (500 * JG_MILLISECOND)

/* Unmaps the pages of this process's code. Those in use come back from the page cache. */
void jg_drop_code_pages(void);
