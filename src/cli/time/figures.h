/* The whole tree's figures for `time`, from what the watcher reaped and what the recorder saw. */
#pragma once

#include "views/text/time_format.h"
#include "watcher/run.h"

/* Has the recorder send its totals in the place of a summary. */
struct jg_observer jg_time_observer(void);
/* Without the recorder's totals, they are those of the processes that were waited for. */
struct jg_time_figures jg_time_figures_of(char *const *command, const struct jg_timed_run *run);
