#include "analysis/job/advise.h"

#include "analysis/job/advise_memory.h"
#include "analysis/job/advise_tasks.h"
#include "analysis/job/waste.h"
#include "base/clock.h"

static void advise_host(struct jg_advice *all, const struct jg_host *host)
{
    JG_AUTO_BUFFER storage = {0};
    struct jg_concurrent_sets sets = {
        .host = jg_rank_set_sorted(&storage, host->ranks, jg_ranks_by_step)};
    struct jg_advice of_host = jg_advice_unknown();
    while (jg_concurrent_sets_next(&sets)) {
        struct jg_advice advice = jg_advice_unknown();
        jg_advise_memory(&advice, host, sets.current);
        jg_advise_tasks(&advice, sets.current);
        jg_advice_cover(&of_host, &advice);
    }
    jg_divide_memory(&of_host, of_host.memory_bytes);
    jg_advice_cover(all, &of_host);
}

static void advise_gpus(struct jg_advice *advice, const struct jg_job *job,
                        const struct jg_host *host)
{
    const struct jg_allocation *allocation = &host->ranks.ranks[0]->allocation;
    double seen = 0, used = 0, bytes = NAN;
    JG_EACH_ITEM (gpu, &job->gpus, const struct jg_gpu_use) {
        if (strcmp(gpu->host, host->name) != 0)
            continue;
        bool is_used = !jg_gpu_was_unused(gpu);
        seen++;
        used += is_used;
        /* The whole device's memory is the job's only if nobody else is on it. */
        if (is_used && !(gpu->memory_is_device_wide && gpu->record.is_shared == 1))
            bytes = jg_larger(bytes,
                              jg_at_most(jg_with_margin(gpu->peak_bytes, JG_MEMORY_MARGIN_PERCENT),
                                         gpu->total_bytes));
        if (is_used && job->outcome.kind == JG_OUTCOME_GPU_OOM)
            bytes = jg_larger(bytes, jg_with_margin(gpu->peak_bytes, JG_AFTER_LIMIT_PERCENT));
    }
    double given = jg_larger(jg_real(allocation->node_gpus), seen);
    if (given == 0 || (used == 0 && !allocation->scheduler[0]))
        return;
    /* GPUs that were not seen may have been used. A job that used none may have meant to. */
    bool is_sure = seen == given && used > 0 && !advice->is_lower_bound;
    advice->gpus = jg_larger(advice->gpus, is_sure ? used : given);
    advice->given_gpus = jg_larger(advice->given_gpus, given);
    advice->used_gpus = jg_larger(advice->used_gpus, seen == given ? used : NAN);
    advice->gpu_memory_bytes = jg_larger(advice->gpu_memory_bytes, jg_round_up_bytes(bytes));
}

/* Steps that follow each other add up, and those that overlap count once. A script's time also runs
 * before and between its steps, whereas nobody wants the pauses of an interactive session again. */
static double run_seconds(const struct jg_job *job)
{
    const struct jg_allocation *allocation = &job->lead->allocation;
    double seconds = NAN, end = NAN, suspended = 0;
    JG_EACH_ITEM (step, &job->steps, const struct jg_step) {
        double wall = step->totals.wall_seconds;
        if (!(end > step->started_at + wall / 2)) /* else its suspensions are another step's too */
            suspended += wall - step->totals.run_seconds;
        seconds = jg_sum(seconds, wall - jg_at_most(jg_larger(end - step->started_at, 0), wall));
        end = jg_larger(end, step->started_at + wall);
    }
    if (allocation->is_batch == 1)
        seconds = jg_larger(seconds, end - jg_seconds(allocation->job_unix_us));
    return jg_larger(seconds - jg_larger(suspended, 0), isnan(seconds) ? NAN : 0);
}

static bool needed_more_time(const struct jg_rank *rank)
{
    return rank->outcome.kind == JG_OUTCOME_TIME_LIMIT && rank->need.hung_seconds == 0;
}

static void advise_time(struct jg_advice *advice, const struct jg_job *job)
{
    advice->run_seconds = run_seconds(job);
    double hung_seconds = 0;
    for (size_t i = 0; i < job->rank_count; i++)
        hung_seconds =
            jg_larger(hung_seconds, JG_ITEMS(&job->ranks, struct jg_rank)[i].need.hung_seconds);
    double seconds =
        jg_with_margin(advice->run_seconds - jg_at_most(hung_seconds, advice->run_seconds),
                       JG_TIME_MARGIN_PERCENT);
    for (size_t i = 0; i < job->rank_count; i++) {
        const struct jg_rank *rank = &JG_ITEMS(&job->ranks, struct jg_rank)[i];
        double limit = jg_seconds(rank->allocation.time_us);
        if (needed_more_time(rank))
            seconds = jg_larger(seconds, jg_with_margin(jg_larger(advice->run_seconds, limit),
                                                        JG_AFTER_LIMIT_PERCENT));
        else if (advice->is_lower_bound) /* a job that died early says nothing of its length */
            seconds = jg_larger(seconds, limit);
    }
    advice->seconds = jg_round_up_time(seconds);
    advice->keeps_time = advice->is_lower_bound && isnan(job->limits.seconds);
}

/* Whether the work that a client such as srun started has recordings of its own. */
static bool is_covered(const struct jg_job *job, const struct jg_rank *client)
{
    for (size_t i = 0; i < job->rank_count && client->id[0] && !client->need.is_partly_recorded;
         i++) {
        if (strcmp(JG_ITEMS(&job->ranks, struct jg_rank)[i].enclosing_id, client->id) == 0)
            return true;
    }
    return false;
}

/* The nodes that have a recording count as used if nothing suggests that the job used others. The
 * request is lowered only if a rank could also see that its script ran no other launcher. */
static void advise_nodes(struct jg_advice *advice, const struct jg_job *job)
{
    bool is_whole = !advice->is_lower_bound && advice->run_seconds >= JG_SHORTEST_FINDING_SECONDS;
    bool saw_script = false;
    double given = (double)job->host_count;
    JG_EACH_ITEM (rank, &job->ranks, const struct jg_rank) {
        given = jg_larger(given, jg_real(rank->allocation.nodes));
        is_whole &= rank->allocation.launches_beside != 1 && !rank->need.is_elsewhere;
        saw_script |= rank->allocation.launches_beside == 0;
    }
    advice->used_nodes = is_whole ? (double)job->host_count : given;
    advice->nodes = saw_script ? advice->used_nodes : given;
}

struct jg_advice jg_advise(const struct jg_job *job)
{
    struct jg_advice advice = jg_advice_unknown();
    size_t unknown_ranks = 0;
    for (size_t i = 0; i < job->rank_count; i++) {
        const struct jg_rank *rank = &JG_ITEMS(&job->ranks, struct jg_rank)[i];
        unknown_ranks += rank->need.is_elsewhere && !is_covered(job, rank);
        advice.is_lower_bound |= rank->need.is_lower_bound || unknown_ranks > 0;
        advice.met_limit |= rank->need.met_memory_limit || needed_more_time(rank);
    }
    JG_EACH_ITEM (step, &job->steps, const struct jg_step)
        advice.is_lower_bound |= jg_step_lacks_ranks(step);
    advice.is_lower_bound |= advice.met_limit;
    if (unknown_ranks == job->rank_count) {
        advice.withheld = JG_WITHHELD_ELSEWHERE;
        return advice;
    }
    JG_EACH_ITEM (host, &job->hosts, const struct jg_host) {
        advise_host(&advice, host);
        advise_gpus(&advice, job, host);
    }
    if (!jg_known(job->details.end->exec_errno) || job->rank_count > 1)
        advise_time(&advice, job);
    advise_nodes(&advice, job);
    return advice;
}

/* A job that has only begun has not shown its needs, and one that hangs has stopped showing them.
 */
static enum jg_withheld why_too_early(const struct jg_job *job)
{
    if (job->outcome.kind != JG_OUTCOME_RUNNING)
        return JG_NOT_WITHHELD;
    if (!(job->totals.run_seconds >= JG_START_UP_SECONDS))
        return JG_WITHHELD_YOUNG;
    JG_EACH_ITEM (rank, &job->ranks, const struct jg_rank) {
        if (rank->outcome.kind == JG_OUTCOME_RUNNING && !rank->need.is_stalled)
            return JG_NOT_WITHHELD;
    }
    return JG_WITHHELD_STALLED;
}

void jg_job_take_advice(struct jg_job *job, const struct jg_advice *advice)
{
    job->advice = *advice;
    if (!advice->withheld && why_too_early(job)) {
        job->advice = jg_advice_unknown();
        job->advice.is_lower_bound = true;
        job->advice.withheld = why_too_early(job);
    }
    jg_judge_waste(job);
}
