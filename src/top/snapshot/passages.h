/* Arranges the sentences of a job's model into the paragraphs of a snapshot: the notices on its
 * first screen, its alerts, and its verdict, findings and advice. */
#ifndef JG_TOP_SNAPSHOT_PASSAGES_H
#define JG_TOP_SNAPSHOT_PASSAGES_H

#include "analysis/job/job.h"
#include "top/snapshot/snapshot.h"

void jg_snapshot_add_passages(struct jg_snapshot *snapshot, const struct jg_job *job);

#endif
