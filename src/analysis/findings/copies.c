/* Forked workers that copy their parent's memory by writing to it. */
#include "analysis/findings/rules.h"
#include "base/units.h"

#define LEAST_BYTES (48.0 * JG_MIB)
/* Any forked interpreter copies a few MiB. */
#define LEAST_BYTES_EACH (12.0 * JG_MIB)
#define LEAST_SHARE_OF_PEAK 0.2

bool jg_find_copy_on_write(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_track *copied = jg_rule_input_track(input, JG_MEMORY_COPIED);
    int first = 0, last = 0;
    while (last < input->buckets - 1 && !(jg_track_high(copied, last) >= 0.95 * copied->high))
        last++;
    while (first < last && !(jg_track_high(copied, first) >= 0.05 * copied->high))
        first++;
    double others = jg_larger(jg_track_high(jg_rule_input_track(input, JG_PROCESSES), last) - 1, 1);
    double peak = input->summary->totals.tree.peak_bytes;
    if (!(copied->high >= jg_larger(LEAST_BYTES, LEAST_BYTES_EACH * others) &&
          copied->high >= LEAST_SHARE_OF_PEAK * peak))
        return false;

    jg_finding_set_span(finding, input, jg_times_hull(jg_times_at(first) | jg_times_at(last)), 1);
    finding->cost_percent = 100 * copied->high / peak;
    jg_finding_set_message(finding,
                           "Forked workers copied %s of their parent's memory by writing to it.",
                           jg_format_size(copied->high).text);
    jg_finding_add_evidence(finding, "That is %.0f%% of the peak, with %.0f processes alive.",
                            jg_smaller(finding->cost_percent, 100), others + 1);
    finding->suggestion =
        "Keep shared data in NumPy or Arrow arrays: reading a Python object writes to "
        "it. Call gc.freeze() before the fork.";
    return true;
}
