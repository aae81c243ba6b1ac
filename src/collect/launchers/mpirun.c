#include "collect/launchers/mpirun.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/allocation/environment.h"

/* Local ranks start only when all daemons have answered, which takes a while on many nodes. */
#define LONGEST_START_US (60 * JG_SECOND)
/* In a briefer run, local ranks may have come and gone between two readings. */
#define SHORTEST_RUN_US (2 * JG_SECOND)

bool jg_names_mpirun(const char *name)
{
    return jg_is_listed(" mpirun mpiexec mpirun.openmpi mpiexec.openmpi orterun prterun oshrun "
                        "mpirun.mpich mpiexec.mpich mpiexec.hydra ",
                        name);
}

static bool starts_hydra_proxy(jg_word_list words)
{
    return jg_words_mention(words, "hydra_pmi_proxy") ||
           jg_words_mention(words, "hydra_bstrap_proxy") || jg_words_mention(words, "pmi_proxy");
}

bool jg_starts_mpi_daemon(jg_word_list words)
{
    /* A proxy that is the first word runs here. */
    if (!*words || jg_text_ends(*words, "_proxy"))
        return false;
    return starts_hydra_proxy(words + 1) || jg_words_mention(words + 1, "orted") ||
           jg_words_mention(words + 1, "prted");
}

/* Open MPI needs no daemon where mpirun runs, and lists the other nodes. With no list, this host is
 * not in the allocation, as under salloc on a login node. */
static bool takes_all_nodes(jg_word_list words)
{
    while (*words && !jg_text_starts(*words, "--nodelist"))
        words++;
    return !*words;
}

void jg_mpirun_take_client(struct jg_mpirun *mpirun, const struct jg_stat *parent, pid_t pid,
                           jg_word_list words, int64_t now_us)
{
    if (mpirun->is_settled || mpirun->client_pid)
        return;
    mpirun->client_pid = pid;
    mpirun->children_faults = parent->children.of[JG_COUNT_MINOR_FAULTS];
    mpirun->alone_since_us = now_us;
    bool is_srun = strcmp(basename(*words), "srun") == 0;
    if (!starts_hydra_proxy(words) && !(is_srun && takes_all_nodes(words)))
        return;
    /* Under Slurm even Hydra's ranks on this node are srun's. */
    jg_text_copy(mpirun->verdict, sizeof mpirun->verdict,
                 is_srun ? "started its ranks through srun" : "started ranks on other nodes");
    mpirun->is_settled = true;
}

void jg_mpirun_take_child(struct jg_mpirun *mpirun, pid_t pid)
{
    if (mpirun->is_settled)
        return;
    mpirun->has_local_ranks = true;
    char process[16];
    snprintf(process, sizeof process, "%d", pid);
    struct jg_environment environment;
    jg_environment_open(&environment, process);
    int64_t ranks = jg_environment_count(&environment, "OMPI_COMM_WORLD_SIZE");
    int64_t local_ranks = jg_environment_count(&environment, "OMPI_COMM_WORLD_LOCAL_SIZE");
    jg_environment_close(&environment);
    mpirun->is_settled = jg_known(ranks) && jg_known(local_ranks);
    if (mpirun->is_settled && ranks > local_ranks)
        snprintf(mpirun->verdict, sizeof mpirun->verdict,
                 "started %lld of its %lld ranks on other nodes", (long long)(ranks - local_ranks),
                 (long long)ranks);
}

void jg_mpirun_update(struct jg_mpirun *mpirun, const struct jg_stat *stat, bool has_client,
                      int64_t now_us)
{
    if (stat) {
        mpirun->seen_us = now_us;
        /* It has waited for a child that no reading saw. */
        mpirun->has_local_ranks |=
            (has_client || !mpirun->client_pid) &&
            stat->children.of[JG_COUNT_MINOR_FAULTS] > mpirun->children_faults;
    }
    if (mpirun->is_settled || mpirun->has_local_ranks || !jg_known(mpirun->alone_since_us) ||
        mpirun->seen_us - mpirun->alone_since_us < (stat ? LONGEST_START_US : SHORTEST_RUN_US))
        return;
    jg_text_copy(mpirun->verdict, sizeof mpirun->verdict, "started its ranks through daemons");
    mpirun->is_settled = true;
}
