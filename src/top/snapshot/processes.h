/* The table of a snapshot's processes: a live tree while the job runs on this host, and else the
 * recorded ones. */
#pragma once

#include "analysis/job/job.h"
#include "top/follow/tree.h"
#include "views/model/table.h"

/* Updates the tree. */
struct jg_table jg_table_of_live_processes(const struct jg_job *job, struct jg_live_tree *tree);
