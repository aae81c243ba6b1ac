/* Tells whether an mpirun among the job's processes has ranks that are not its descendants.
 *
 * Hydra (MPICH, Intel MPI) starts a proxy only where it has ranks, so a client that starts a proxy
 * is proof. Open MPI starts a daemon on every node of the allocation, even for one local rank, so
 * the proof is in a local rank's variables, or in there being no local rank. */
#pragma once

#include "collect/launchers/words.h"
#include "collect/procfs.h"

/* Zero it, and set the first five. */
struct jg_mpirun {
    pid_t pid;
    char name[JG_NAME_BYTES];
    int64_t alone_since_us;  /* when it began to wait for ranks elsewhere; or JG_UNKNOWN */
    int64_t children_faults; /* at that time */
    bool starts_jobgauge;

    bool has_local_ranks, is_settled;
    pid_t client_pid; /* the first that started a daemon */
    int64_t seen_us;
    char verdict[96]; /* once there is proof, such as "started 2 of its 4 ranks on other nodes" */
};

bool jg_names_mpirun(const char *name);
/* Whether this command starts a daemon of an mpirun. */
bool jg_starts_mpi_daemon(jg_word_list words);
/* Takes a descendant that does so. `parent` is the mpirun's own reading. */
void jg_mpirun_take_client(struct jg_mpirun *mpirun, const struct jg_stat *parent, pid_t pid,
                           jg_word_list words, int64_t now_us);
/* Takes any other child, once that has called exec. */
void jg_mpirun_take_child(struct jg_mpirun *mpirun, pid_t pid);
/* Call in each tick. `stat` is NULL once it has ended. */
void jg_mpirun_update(struct jg_mpirun *mpirun, const struct jg_stat *stat, bool has_client,
                      int64_t now_us);
