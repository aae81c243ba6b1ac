/* Ranks that the others waited for. spread.c has picked them. */
#include "analysis/findings/rules.h"
#include "analysis/job/job.h"
#include "base/units.h"

static double lag_of(const struct jg_straggler *straggler)
{
    return straggler->seconds - straggler->usual_seconds;
}

bool jg_find_straggler(const struct jg_job *job, struct jg_finding *finding)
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
    finding->end_seconds = worst->rank->wall_seconds;
    finding->cost_percent = jg_smaller(100 * lag_of(worst) / job->summary.wall_seconds, 100);
    jg_finding_say(finding, "%s", worst->message);
    jg_finding_testify(finding, "It used %s of CPU time, and the median rank %s.",
                       jg_format_duration(worst->rank->tree.cpu_seconds).text,
                       jg_format_duration(job->spreads[JG_SPREAD_CPU].median).text);
    JG_EACH_ITEM (straggler, &job->stragglers, const struct jg_straggler) {
        if (straggler != worst)
            jg_finding_testify(finding, "%s", straggler->message);
    }
    finding->suggestion =
        "Share the work evenly; if it is the same host each time, avoid that host.";
    return true;
}
