/* Reads the job's rank from the variables of torchrun, MPI launchers and schedulers. */
#pragma once

#include "collect/allocation/environment.h"

/* Each may be unknown. */
struct jg_process_rank {
    int64_t rank, ranks, local_ranks;
    bool is_child_of_rank_0; /* which starts the others itself, as under Lightning */
};
/* Of a process that a launcher inside the job has started. A rank without others counts as none. */
struct jg_process_rank jg_process_rank_read(int pid);

/* After the scheduler is known. `cgroup` is the path of the process's own. */
void jg_launchers_read(struct jg_allocation *allocation, struct jg_environment *environment,
                       const char *cgroup);
