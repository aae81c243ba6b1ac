#include "recorder/marks/shares.h"

/* A phase churns if its page faults overstate its measured peak by this part. */
#define CHURN_PARTS 4
/* To free a spike of huge pages. */
#define FREEING_NS INT64_C(5000000)

static int64_t overlap_ns(const struct jg_call_usage *usage, int64_t from_ns)
{
    return jg_max(jg_min(usage->wall_ns, usage->until_ns - from_ns), 0);
}

/* A child's time goes to the phase that waited for it; that of children that run on, to the phases
 * that were open while they ran. */
int64_t jg_share_of_cpu(const struct jg_shares *shares, const struct jg_call_usage *usage)
{
    const struct jg_process_view *view = &shares->process->view;
    const struct jg_tick *tick = shares->tick;
    int64_t used_ns =
        jg_saturated_ns(view->descendants_cpu_us - shares->process->view_before.descendants_cpu_us);
    /* Nobody sees the totals of a process that has ended, but it has seen its children's. */
    if (shares->process->has_ended || !shares->process->was_seen)
        used_ns = jg_max(shares->all_reaped_ns - jg_saturated_ns(view->descendants_cpu_us), 0);
    int64_t from_ns = jg_clamp(jg_or(view->first_child_us, 0) * 1000, tick->from_ns, tick->to_ns);
    if (overlap_ns(usage, tick->from_ns) >= tick->to_ns - tick->from_ns)
        return used_ns;
    int64_t reaped_ns = jg_clamp(shares->reaped_ns, 0, used_ns);
    double part =
        jg_smaller((double)overlap_ns(usage, from_ns) / (double)(tick->to_ns - from_ns + 1), 1);
    /* The kernel's totals are in steps of 10 ms, so they seldom match the process's own. */
    if (!jg_known(view->first_child_us) && shares->reaped_ns > 0)
        return (int64_t)((double)used_ns *
                         (double)jg_clamp(usage->reaped_ns, 0, shares->reaped_ns) /
                         (double)shares->reaped_ns);
    return jg_clamp(usage->reaped_ns, 0, reaped_ns) +
           (int64_t)((double)(used_ns - reaped_ns) * part);
}

/* What the job held besides this process's anonymous memory. */
static int64_t rest_kib(int64_t job_kib, const struct jg_process_view *view, int64_t inherited_kib)
{
    return job_kib - (view->anonymous_kib > 0 ? view->anonymous_kib : inherited_kib);
}

/* The job's memory when the process had so much. */
static int64_t with_rest_kib(const struct jg_shares *shares, int64_t own_kib)
{
    const struct jg_marks_process *process = shares->process;
    const struct jg_tick *tick = shares->tick;
    int64_t inherited_kib =
        jg_untrusted_difference(jg_shared_get(&process->region->inherited_kib), 0);
    int64_t rest = jg_min(rest_kib(tick->kib, &process->view, inherited_kib),
                          rest_kib(tick->kib_before, &process->view_before, inherited_kib));
    return jg_max(rest, 0) + own_kib;
}

int64_t jg_share_of_memory(const struct jg_shares *shares, const struct jg_call_usage *usage)
{
    const struct jg_tick *tick = shares->tick;
    if (!jg_known(tick->kib))
        return JG_UNKNOWN;
    int64_t kib = with_rest_kib(shares, usage->own_kib);
    /* A peak that no sample saw may have been that of a child, in the phase that waited for it. */
    bool is_own = jg_spike_fits(tick->peak_kib, with_rest_kib(shares, shares->high_water_kib));
    bool is_childs = tick->peak_rose && tick->peak_kib > tick->kib && !is_own &&
                     usage->reaped_ns > shares->reaped_ns / 2 && shares->reaped_ns > 0;
    int64_t most_kib = jg_max(tick->peak_kib, usage->own_kib);
    return is_childs ? most_kib : jg_min(kib, most_kib);
}

int64_t jg_own_peak_without_files(const struct jg_shares *shares, struct jg_phase *phase,
                                  int64_t own_kib)
{
    const struct jg_tick *tick = shares->tick;
    int64_t gone_kib = phase->most_files_kib - jg_max(phase->files_at_start_kib, tick->files_kib);
    phase->most_files_kib = 0;
    int64_t unseen_kib = own_kib - jg_or(phase->row.peak_kib, 0);
    if (gone_kib < jg_max(unseen_kib / 2, JG_LEAST_HIDDEN_KIB) || tick->peak_rose)
        return own_kib;
    return jg_min(own_kib, jg_or(shares->process->view.anonymous_kib, 0));
}

void jg_share_spike(const struct jg_shares *shares, struct jg_phase *phase,
                    const struct jg_span_row *call, int64_t reach_kib)
{
    const struct jg_tick *tick = shares->tick;
    /* What follows its end is no verdict on the top that it was coming down from. */
    if (phase->huge_top_kib > 0 && call->start_ns <= tick->from_ns &&
        call->end_ns - tick->from_ns < FREEING_NS)
        jg_phase_raise_peaks(phase, phase->huge_top_kib, JG_UNKNOWN);
    if (!jg_known(tick->kib) || (reach_kib == 0 && !tick->spike.is_of_huge_pages))
        return;
    int64_t kib = with_rest_kib(shares, reach_kib);
    bool was_read = shares->process->was_read;
    if (was_read && call->start_ns <= tick->from_ns) {
        /* Readings have covered all but its last stretch, and show what its faults are worth. */
        int64_t top_kib = jg_max(tick->spike.top_kib, phase->spike_kib);
        jg_phase_raise_peaks(phase, tick->spike.is_of_huge_pages ? top_kib : jg_min(kib, top_kib),
                             JG_UNKNOWN);
        phase->churns |=
            kib - phase->row.peak_kib > jg_max(kib / CHURN_PARTS, JG_LEAST_UNSEEN_SPIKE_KIB);
        return;
    }
    if (reach_kib == 0)
        return;
    /* A child that it waited for brings all its faults along, also those from before the call. */
    if (was_read && call->end_ns <= tick->to_ns)
        kib = jg_min(kib, tick->kib_before + tick->faulted_kib);
    /* The job's peak may not have that of a process which no reading saw, until the job ends. */
    int64_t peak_kib = jg_max(tick->peak_kib, with_rest_kib(shares, shares->high_water_kib));
    phase->churns |= !jg_spike_fits(kib, peak_kib);
    if (!phase->churns)
        jg_phase_raise_peaks(phase, kib, JG_UNKNOWN);
}
