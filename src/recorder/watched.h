/* The recorder's side of the link. */
#ifndef JG_RECORDER_WATCHED_H
#define JG_RECORDER_WATCHED_H

#include "recorder/plan.h"

/* Records until the watcher says that the job has ended, or is gone. Call it in a new process. */
_Noreturn void jg_record_for_watcher(struct jg_plan *plan, int link);

#endif
