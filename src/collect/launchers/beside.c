#include "collect/launchers/beside.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "collect/allocation/allocation.h"
#include "collect/allocation/scheduler.h"
#include "collect/launchers/clients.h"
#include "collect/launchers/mpirun.h"

/* The second look is at the job's end, when the watcher waits only 1.4 s for the recording. */
#define LONGEST_SECOND_LOOK_US (200 * JG_MILLISECOND)

enum {
    MOST_GENERATIONS = 64
};

/* The heads of Ray and Dask clusters. An ssh that started their workers may be gone already. */
static const char cluster_heads[] = " gcs_server dask-scheduler ";

struct search {
    const struct jg_resources *resources;
    struct jg_buffer ours;  /* of pid_t: the members */
    struct jg_buffer above; /* of pid_t: our command's ancestors */
    struct jg_buffer text;
};

static bool has_pid(const struct jg_buffer *pids, pid_t pid)
{
    JG_EACH_ITEM (listed, pids, const pid_t) {
        if (*listed == pid)
            return true;
    }
    return false;
}

static pid_t parent_of(struct search *search, pid_t pid)
{
    struct jg_stat stat;
    return jg_read_stat(pid, &stat, &search->text) == 0 ? stat.parent : 0;
}

/* By its variables; or by its parent's, if it has cleared or hides them; or by its cgroup. */
static bool is_of_our_job(struct search *search, pid_t pid)
{
    const struct jg_allocation *ours = &search->resources->allocation;
    char process[16];
    pid_t asked = pid;
    for (int i = 0; i < MOST_GENERATIONS && asked > 1; i++, asked = parent_of(search, asked)) {
        snprintf(process, sizeof process, "%d", asked);
        struct jg_environment environment;
        struct jg_allocation theirs;
        jg_fields_reset(jg_allocation_fields, &theirs);
        jg_environment_open(&environment, process);
        jg_scheduler_read(&theirs, &environment, "");
        jg_environment_close(&environment);
        if (theirs.job_id[0])
            return strcmp(theirs.job_id, ours->job_id) == 0;
    }
    snprintf(process, sizeof process, "%d", pid);
    struct jg_cgroup_places places;
    jg_cgroup_find(&places, process);
    const char *folder = places.of[JG_MEMORY_CONTROLLER].folder;
    const char *jobs_folder = search->resources->cgroups.job[JG_MEMORY_CONTROLLER].folder;
    return ours->owns_cgroup == 1 && jg_text_starts(folder, jobs_folder) &&
           strchr("/", folder[strlen(jobs_folder)]);
}

/* It may be younger than the latest reading. */
static bool is_in_our_tree(struct search *search, pid_t pid)
{
    for (int i = 0; i < MOST_GENERATIONS && pid > 1; i++, pid = parent_of(search, pid)) {
        if (has_pid(&search->ours, pid))
            return true;
    }
    return false;
}

/* Most of a node's processes are the kernel's threads, and this costs less than their stat. */
static bool may_be_users(pid_t pid)
{
    char path[PATH_MAX];
    struct stat folder;
    snprintf(path, sizeof path, "%s/proc/%d", jg_process_root(), pid);
    return stat(path, &folder) == 0 && folder.st_uid == geteuid();
}

enum launcher {
    NO_LAUNCHER,
    LAUNCHES_JOBGAUGE,
    LAUNCHES_OTHERS,
};

static enum launcher judge_process(struct search *search, pid_t pid)
{
    struct jg_stat stat, parent;
    if (!may_be_users(pid) || jg_read_stat(pid, &stat, &search->text) < 0)
        return NO_LAUNCHER;
    if (jg_is_listed(cluster_heads, stat.name))
        return is_of_our_job(search, pid) ? LAUNCHES_OTHERS : NO_LAUNCHER;
    bool is_mpirun = jg_names_mpirun(stat.name);
    if ((!is_mpirun && !jg_names_client(stat.name)) || is_in_our_tree(search, pid))
        return NO_LAUNCHER;
    /* srun forks a helper, and Intel's mpirun is a script: each launch is to count once. */
    if (jg_read_stat(stat.parent, &parent, &search->text) == 0 &&
        (jg_names_mpirun(parent.name) || (stat.forked && strcmp(parent.name, stat.name) == 0)))
        return NO_LAUNCHER;
    JG_AUTO_WORDS words = {0};
    jg_word_list line = jg_words_read(&words, pid);
    if (!is_mpirun &&
        (jg_starts_mpi_daemon(line) || jg_client_judge_process(stat.name, &line).use < JG_WAITS))
        return NO_LAUNCHER;
    if (!is_of_our_job(search, pid))
        return NO_LAUNCHER;
    return jg_words_start_jobgauge(line) || has_pid(&search->above, pid) ? LAUNCHES_JOBGAUGE
                                                                         : LAUNCHES_OTHERS;
}

/* Whether a launcher started our command, and not the script itself. */
static bool was_launched(const struct search *search)
{
    const struct jg_allocation *allocation = &search->resources->allocation;
    return jg_known(allocation->step_id) || allocation->ranks_are_tasks == 1;
}

static int64_t look(struct search *search, const struct jg_target *target)
{
    if (target->list_processes)
        target->list_processes(target->context, &search->ours);
    pid_t pid = target->attached ? target->main_pid : target->watcher_pid;
    for (int i = 0; i < MOST_GENERATIONS && (pid = parent_of(search, pid)) > 1; i++)
        jg_buffer_add(&search->above, &pid, sizeof pid);

    JG_AUTO_BUFFER pids = {0};
    jg_list_pids(&pids);
    bool awaits_our_launcher = was_launched(search);
    bool has_answer = jg_known(search->resources->allocation.launches_beside);
    int64_t deadline_us = has_answer ? jg_now_us() + LONGEST_SECOND_LOOK_US : INT64_MAX;
    JG_EACH_ITEM (listed, &pids, const pid_t) {
        if (jg_now_us() > deadline_us)
            return JG_UNKNOWN;
        enum launcher launcher = judge_process(search, *listed);
        if (launcher == LAUNCHES_JOBGAUGE && awaits_our_launcher)
            awaits_our_launcher = false;
        else if (launcher != NO_LAUNCHER)
            return 1;
    }
    /* If ours is not here, the script runs on another host. A container does not show it either. */
    return awaits_our_launcher || jg_is_in_pid_namespace() ? JG_UNKNOWN : 0;
}

bool jg_find_launches_beside(struct jg_resources *resources, const struct jg_target *target)
{
    struct jg_allocation *allocation = &resources->allocation;
    /* One rank on a node is enough, of perhaps hundreds. */
    if (jg_or(allocation->nodes, 1) <= 1 || allocation->launches_beside == 1 ||
        jg_or(allocation->local_rank, 0) > 0)
        return false;
    struct search search = {.resources = resources};
    int64_t found = look(&search, target);
    jg_buffer_free(&search.ours);
    jg_buffer_free(&search.above);
    jg_buffer_free(&search.text);
    if (!jg_known(found) || found == allocation->launches_beside)
        return false;
    allocation->launches_beside = found;
    return true;
}
