/* The charts of a snapshot: the histories of a job's recordings, with those of its ranks added up.
 */
#pragma once

#include "analysis/job/job.h"
#include "top/snapshot/snapshot.h"

struct jg_source;

/* These take a source for each of the job's ranks. The first also sets the snapshot's clock. */
void jg_snapshot_add_charts(struct jg_snapshot *snapshot, const struct jg_job *job,
                            const struct jg_source *const *sources, int zoom);
/* How fast a counter of the running ranks' trees has lately risen, or NAN. */
double jg_recent_rate(const struct jg_job *job, const struct jg_source *const *sources,
                      enum jg_metric metric);
