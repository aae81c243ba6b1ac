/* Arranges the sentences of a job's model into the paragraphs of a snapshot: the notices on its
 * first screen, its alerts, and its verdict, findings and advice. */
#pragma once

#include "analysis/job/job.h"
#include "top/snapshot/snapshot.h"

void jg_snapshot_add_passages(struct jg_snapshot *snapshot, const struct jg_job *job);
