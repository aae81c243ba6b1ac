#include "analysis/job/stragglers.h"

#include <stdio.h>

#include "analysis/job/lockstep.h"
#include "base/text.h"
#include "base/units.h"

/* A straggler takes this many times as long as the other ranks, and this much longer. */
#define STRAGGLING_RATIO 1.25
#define LEAST_LAG_SECONDS 0.5
/* Of the job's time: a smaller lag in a phase holds nobody up. */
#define LEAST_LAG_SHARE 0.05
/* A phase is a wait if its slowest rank is above the mean by less than this share of what its
 * quickest is below: 10, 10, 10 and 1 s is a wait, and 1, 1, 1 and 10 s has a straggler. */
#define WAITING_RATIO 0.75

enum {
    MOST_STRAGGLERS = 64,
    LEAST_RANKS_IN_PHASE = 3 /* of two, the one that waits would stand out as much */
};

static void add_straggler(struct jg_job *job, const struct jg_rank *rank, double seconds,
                          double usual, const char *phase)
{
    JG_EACH_ITEM (other, &job->stragglers, const struct jg_straggler) {
        if (other->rank == rank)
            return;
    }
    struct jg_straggler straggler = {
        .rank = rank, .seconds = seconds, .usual_seconds = usual, .is_in_phase = phase != NULL};
    snprintf(straggler.message, sizeof straggler.message,
             "%s took %s%s%s%s, against %s for the others.", jg_rank_label(rank).text,
             jg_format_duration(seconds).text, phase ? " in \"" : "", phase ? phase : "",
             phase ? "\"" : "", jg_format_duration(usual).text);
    if (JG_ITEM_COUNT(&job->stragglers, struct jg_straggler) < MOST_STRAGGLERS)
        jg_buffer_add(&job->stragglers, &straggler, sizeof straggler);
}

static bool lags(double seconds, double usual, double least)
{
    return seconds > STRAGGLING_RATIO * usual &&
           seconds - usual > jg_larger(least, LEAST_LAG_SECONDS);
}

/* As in a barrier: most ranks spend long in the phase, and the rank they wait for does not. */
static bool is_a_wait(const struct jg_phase *phase)
{
    double mean = phase->seconds / (double)phase->rank_count;
    return phase->most_rank_seconds - mean < WAITING_RATIO * (mean - phase->least_rank_seconds);
}

/* Ranks that wait for each other end together, so only a phase or their stacks can show which they
 * waited for. */
static void list_stragglers(struct jg_job *job)
{
    const struct jg_rank *ranks = JG_ITEMS(&job->ranks, struct jg_rank);
    JG_EACH_ITEM (phase, &job->phases, const struct jg_phase) {
        const struct jg_rank *slowest = &ranks[phase->slowest_rank];
        if (phase->rank_count < LEAST_RANKS_IN_PHASE || !phase->name[0] ||
            !jg_known(slowest->ranks))
            continue;
        double most = phase->most_rank_seconds;
        double usual = (phase->seconds - most) / (double)(phase->rank_count - 1);
        if (lags(most, usual, LEAST_LAG_SHARE * job->totals.wall_seconds) && !is_a_wait(phase))
            add_straggler(job, slowest, most, usual, phase->name);
    }
    /* After a rank has failed, the others' times say only how long they took to notice. */
    double usual = job->spreads[JG_SPREAD_WALL].median;
    for (size_t i = 0; i < job->rank_count && isnan(job->lead->failed_after); i++) {
        if (jg_known(ranks[i].ranks) && lags(ranks[i].totals.run_seconds, usual, 0))
            add_straggler(job, &ranks[i], ranks[i].totals.run_seconds, usual, NULL);
    }
}

static double lag_of(const struct jg_straggler *straggler)
{
    return straggler->seconds - straggler->usual_seconds;
}

static bool make_finding(const struct jg_job *job, struct jg_finding *finding)
{
    const struct jg_straggler *worst = NULL;
    JG_EACH_ITEM (straggler, &job->stragglers, const struct jg_straggler) {
        worst = !worst || lag_of(straggler) > lag_of(worst) ? straggler : worst;
        if (jg_known(straggler->rank->rank))
            jg_finding_add_rank(finding, straggler->rank->rank);
    }
    if (!worst)
        return false;
    finding->start_seconds = worst->is_in_phase ? 0 : worst->usual_seconds;
    finding->end_seconds = worst->rank->totals.wall_seconds;
    finding->cost_percent = jg_smaller(100 * lag_of(worst) / job->totals.wall_seconds, 100);
    jg_finding_set_message(finding, "%s", worst->message);
    jg_finding_add_evidence(finding, "That rank used %s of CPU time, and the median rank %s.",
                            jg_format_duration(worst->rank->totals.tree.cpu_seconds).text,
                            jg_format_duration(job->spreads[JG_SPREAD_CPU].median).text);
    JG_EACH_ITEM (straggler, &job->stragglers, const struct jg_straggler) {
        if (straggler != worst)
            jg_finding_add_evidence(finding, "%s", straggler->message);
    }
    finding->suggestion =
        "Share the work evenly. If the straggler is on the same host in each run, avoid that host.";
    return true;
}

static void describe_lag(struct jg_finding *finding, const struct jg_job *job,
                         const struct jg_lagging_rank *lagging)
{
    const struct jg_stack_table *table = &job->code.table;
    struct jg_rank named = JG_ITEMS(&job->ranks, struct jg_rank)[lagging->recording];
    named.rank = lagging->rank;
    named.pid = lagging->pid;
    double lag = lagging->usual_waiting_seconds - lagging->waiting_seconds;
    finding->start_seconds = jg_larger(lagging->start_seconds, 0);
    finding->end_seconds =
        jg_smaller(finding->start_seconds + lagging->seconds, job->totals.wall_seconds);
    finding->cost_percent = jg_smaller(100 * lag / job->totals.wall_seconds, 100);
    finding->suggestion =
        "Share that work among the ranks, or do it in the background. If the same "
        "work is slower on one host in each run, avoid that host.";
    jg_finding_set_message(finding, "%s held up the other%s for %s%s%s.",
                           jg_rank_label(&named).text, lagging->others == 1 ? "" : "s",
                           jg_format_duration(lag).text, lagging->place ? ", mostly at " : "",
                           lagging->place ? jg_format_place(table, lagging->place).text : "");
    jg_finding_add_evidence(finding, "%s waited for %s%s%s, and it for %s.",
                            lagging->others == 1 ? "The other rank" : "The median rank",
                            jg_format_duration(lagging->usual_waiting_seconds).text,
                            lagging->usual_place ? ", mostly at " : "",
                            lagging->usual_place ? jg_format_line(table, lagging->usual_place).text
                                                 : "",
                            jg_format_duration(lagging->waiting_seconds).text);
    if (jg_known(lagging->rank))
        jg_finding_add_rank(finding, lagging->rank);
}

static bool make_finding_of_stacks(struct jg_job *job, struct jg_finding *finding, bool is_made)
{
    struct jg_lagging_rank lagging;
    if (!jg_find_lagging_rank(job, &lagging))
        return is_made;
    const struct jg_rank *rank = &JG_ITEMS(&job->ranks, struct jg_rank)[lagging.recording];
    bool is_same = finding->ranks.size == sizeof(int64_t) &&
                   *JG_ITEMS(&finding->ranks, int64_t) == lagging.rank;
    if ((!is_made || is_same) && lagging.place)
        finding->place = (struct jg_place){lagging.place, lagging.pid};
    if (is_same && lagging.place)
        jg_finding_add_evidence(finding, "It lagged mostly at %s.",
                                jg_format_place(&job->code.table, lagging.place).text);
    if (is_made)
        return true;
    describe_lag(finding, job, &lagging);
    struct jg_straggler straggler = {rank, lagging.seconds - lagging.waiting_seconds,
                                     lagging.seconds - lagging.usual_waiting_seconds, true, ""};
    jg_text_copy(straggler.message, sizeof straggler.message, finding->message);
    if (job->rank_count > 1 && rank->rank == lagging.rank)
        jg_buffer_add(&job->stragglers, &straggler, sizeof straggler);
    return true;
}

void jg_find_stragglers(struct jg_job *job)
{
    list_stragglers(job);
    struct jg_finding finding = {.name = "straggler"};
    if (make_finding_of_stacks(job, &finding, make_finding(job, &finding)))
        jg_findings_add(&job->findings, &finding);
    jg_buffer_free(&finding.ranks);
}
