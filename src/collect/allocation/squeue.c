#include "collect/allocation/squeue.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/spawn.h"
#include "base/units.h"
#include "collect/allocation/flux.h"

enum {
    LONGEST_ANSWER_BYTES = 4096
};

/* The id of an array's last task also stands for the whole array. */
static bool name_job(char *id, size_t capacity, const struct jg_resources *resources)
{
    const char *array = jg_environment_text(&resources->environment, "SLURM_ARRAY_JOB_ID");
    const char *task = jg_environment_text(&resources->environment, "SLURM_ARRAY_TASK_ID");
    if (array && task)
        snprintf(id, capacity, "%s_%s", array, task);
    else
        snprintf(id, capacity, "%s", resources->allocation.job_id);
    return id[0] && !id[strspn(id, "0123456789_")];
}

static void ask(struct jg_squeue *squeue, const char *const *words, const char *too_slow)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    JG_AUTO_CLOSE far_end = jg_fd_above_stdio(ends[1]);
    static char format[] = "SLURM_TIME_FORMAT=%s";
    struct jg_buffer variables = {.data = format, .size = sizeof format};
    squeue->pid = (pid_t)jg_max(jg_spawn(words, &variables, far_end, -1), 0);
    squeue->fd = ends[0];
    if (squeue->pid)
        squeue->failure = too_slow;
    else
        jg_close(&squeue->fd);
}

void jg_squeue_start(struct jg_squeue *squeue, const struct jg_resources *resources,
                     int64_t patience_us)
{
    const struct jg_allocation *allocation = &resources->allocation;
    *squeue = (struct jg_squeue){.fd = -1, .give_up_at_us = jg_now_us() + patience_us};
    if (strcmp(allocation->scheduler, "flux") == 0 && !jg_known(allocation->ends_unix_us)) {
        squeue->failure = allocation->rank > 0 ? "only rank 0 asks Flux" : "flux cannot be run";
        if (allocation->rank <= 0)
            ask(squeue, (const char *[]){"flux", "job", "timeleft", NULL},
                "flux did not answer in time");
    }
    char id[sizeof allocation->job_id];
    if (strcmp(allocation->scheduler, "slurm") != 0 || jg_known(allocation->ends_unix_us) ||
        !name_job(id, sizeof id, resources))
        return;
    squeue->failure = "SLURM_JOB_END_TIME is not set, and only rank 0 asks squeue";
    if (allocation->rank > 0)
        return;
    squeue->failure = "SLURM_JOB_END_TIME is not set, and squeue cannot be run";
    ask(squeue, (const char *[]){"squeue", "-h", "-j", id, "-o", "%S %e %T", "-t", "all", NULL},
        "SLURM_JOB_END_TIME is not set, and squeue did not answer in time");
}

void jg_squeue_ask_why(struct jg_squeue *squeue, const struct jg_resources *resources,
                       int64_t patience_us)
{
    const struct jg_allocation *allocation = &resources->allocation;
    *squeue = (struct jg_squeue){.fd = -1, .give_up_at_us = jg_now_us() + patience_us};
    char id[sizeof allocation->job_id];
    if (strcmp(allocation->scheduler, "slurm") == 0 && allocation->rank <= 0 &&
        name_job(id, sizeof id, resources))
        ask(squeue,
            (const char *[]){"squeue", "-h", "-j", id, "-O", "State,RestartCnt,PreemptTime,Reason",
                             "-t", "all", NULL},
            NULL);
}

void jg_squeue_stop(struct jg_squeue *squeue)
{
    if (squeue->pid == 0)
        return;
    kill(-squeue->pid, SIGKILL);
    /* A process on a hung mount does not die at once. */
    for (int tries = 0; tries < 50 && waitpid(squeue->pid, NULL, WNOHANG) == 0; tries++)
        usleep(1000);
    squeue->pid = 0;
    jg_close(&squeue->fd);
    jg_buffer_free(&squeue->answer);
}

/* Returns whether the answer is whole. */
static bool read_answer(struct jg_squeue *squeue, int timeout_ms)
{
    int64_t until_us = jg_now_us() + timeout_ms * JG_MILLISECOND;
    bool ended = false;
    while (!ended && poll(&(struct pollfd){squeue->fd, POLLIN, 0}, 1,
                          (int)jg_max((until_us - jg_now_us()) / JG_MILLISECOND, 0)) > 0) {
        char chunk[256];
        ssize_t got = read(squeue->fd, chunk, sizeof chunk);
        jg_buffer_add(&squeue->answer, chunk, got > 0 ? (size_t)got : 0);
        ended = got <= 0 || squeue->answer.size > LONGEST_ANSWER_BYTES;
    }
    return ended;
}

bool jg_squeue_poll(struct jg_squeue *squeue, struct jg_allocation *allocation, int timeout_ms)
{
    if (squeue->pid == 0)
        return false;
    bool ended = read_answer(squeue, timeout_ms);
    if (ended && strcmp(allocation->scheduler, "flux") == 0) {
        jg_flux_take_time_left(allocation, jg_buffer_text(&squeue->answer));
        squeue->failure =
            jg_known(allocation->ends_unix_us) ? NULL : "Flux shows no time limit for this job";
    } else if (ended) {
        const char *at = jg_buffer_text(&squeue->answer);
        int64_t start = jg_take_integer(&at);
        int64_t end = jg_take_integer(&at);
        /* The end of a job that was cancelled a moment ago is not its limit. */
        bool has_ended =
            strstr(at, "COMPLET") || strstr(at, "CANCELLED") || strstr(at, "PREEMPTED");
        if (!has_ended && start > 0 && end > start && end < INT64_C(1) << 40)
            jg_allocation_set_time(allocation, start, end, "Slurm request, squeue");
        squeue->failure =
            jg_known(allocation->ends_unix_us) ? NULL : "squeue shows no time limit for this job";
    }
    if (ended || jg_now_us() > squeue->give_up_at_us)
        jg_squeue_stop(squeue);
    return ended && !squeue->failure;
}

/* While its processes last, a job's state is COMPLETING whatever ended it, or still RUNNING in the
 * grace time of a preemption. So the other columns must tell. */
static enum jg_stop_reason parse_why(const char *answer, const struct jg_resources *resources)
{
    char state[32], restarts[32], preempted[32], reason[32];
    if (sscanf(answer, "%31s %31s %31s %31s", state, restarts, preempted, reason) != 4)
        return JG_STOP_UNEXPLAINED;
    const char *before = jg_environment_text(&resources->environment, "SLURM_RESTART_COUNT");
    if (jg_parse_count(preempted) > 0 || strcmp(state, "PREEMPTED") == 0)
        return JG_STOP_PREEMPTED;
    if (strcmp(reason, "TimeLimit") == 0 || strcmp(state, "TIMEOUT") == 0)
        return JG_STOP_TIME_LIMIT;
    if (strcmp(reason, "NodeDown") == 0 || strcmp(state, "NODE_FAIL") == 0)
        return JG_STOP_NODE_FAILURE;
    bool is_ending = strcmp(state, "COMPLETING") == 0;
    if (is_ending && jg_parse_count(restarts) > (before ? jg_or(jg_parse_count(before), 0) : 0))
        return JG_STOP_REQUEUED;
    /* A job whose script has failed gives that as its reason. */
    return (is_ending && strcmp(reason, "None") == 0) || strcmp(state, "CANCELLED") == 0
               ? JG_STOP_CANCELLED
               : JG_STOP_UNEXPLAINED;
}

enum jg_stop_reason jg_squeue_poll_why(struct jg_squeue *squeue,
                                       const struct jg_resources *resources, int timeout_ms)
{
    if (squeue->pid == 0)
        return JG_STOP_UNEXPLAINED;
    bool ended = read_answer(squeue, timeout_ms);
    enum jg_stop_reason reason =
        ended ? parse_why(jg_buffer_text(&squeue->answer), resources) : JG_STOP_UNEXPLAINED;
    if (ended || jg_now_us() > squeue->give_up_at_us)
        jg_squeue_stop(squeue);
    return reason;
}
