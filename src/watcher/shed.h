/* The OOM killer picks the largest process by resident size. Where a job fills /dev/shm with small
 * tools that could be the watcher, for the sake of code that it ran once on starting. */
#ifndef JG_WATCHER_SHED_H
#define JG_WATCHER_SHED_H

#include "base/clock.h"

/* Soon, but so late that a brief job does not pay for it. */
#define JG_SHED_AFTER_US (500 * JG_MILLISECOND)

/* Unmaps the pages of this process's code. Those in use come back from the page cache. */
void jg_shed_code_pages(void);

#endif
