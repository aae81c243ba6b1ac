/* `copy-on-write`: forked workers that copy their parent's memory by writing to it. */
#include "analysis/findings/programs.h"
#include "analysis/findings/rules.h"

#define LEAST_BYTES (48.0 * JG_MIB)
/* Any forked interpreter copies a few MiB. */
#define LEAST_BYTES_EACH (12.0 * JG_MIB)
/* R's garbage collector marks all of the interpreter's own heap, 30 to 45 MiB, in every fork. */
#define LEAST_BYTES_EACH_IN_R (64.0 * JG_MIB)
#define LEAST_SHARE_OF_PEAK 0.2
/* The finding spans the time in which the copies grew between these shares of their peak. */
#define BEGUN_SHARE 0.05
#define FINISHED_SHARE 0.95

bool jg_find_copy_on_write(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_track *copied = jg_rule_input_track(input, JG_MEMORY_COPIED);
    int first = 0, last = 0;
    while (last < input->buckets - 1 &&
           !(jg_track_high(copied, last) >= FINISHED_SHARE * copied->high))
        last++;
    while (first < last && !(jg_track_high(copied, first) >= BEGUN_SHARE * copied->high))
        first++;
    double workers =
        jg_larger(jg_track_high(jg_rule_input_track(input, JG_PROCESSES), last) - 1, 1);
    double peak = input->summary->totals.tree.peak_bytes;
    enum jg_language language = jg_language_in(input->digest, "");
    double least_each = language == JG_R ? LEAST_BYTES_EACH_IN_R : LEAST_BYTES_EACH;
    if (!(copied->high >= jg_larger(LEAST_BYTES, least_each * workers) &&
          copied->high >= LEAST_SHARE_OF_PEAK * peak))
        return false;

    jg_finding_set_span(finding, input, jg_buckets_between(first, last), 1);
    finding->cost_percent = 100 * copied->high / peak;
    jg_finding_set_message(finding,
                           "Forked workers copied %s of their parent's memory by writing to it.",
                           jg_format_size(copied->high).text);
    jg_finding_add_evidence(finding, "The copies were %s of the peak, across %.0f processes.",
                            jg_format_percent(jg_smaller(finding->cost_percent, 100)).text,
                            workers + 1);
    finding->suggestion =
        language == JG_PYTHON
            ? "Keep shared data in NumPy arrays (not dtype=object), and only read them: even "
              "reading a Python object writes to its reference count."
            : "Let the workers only read what they inherit, or keep it in shared memory.";
    return true;
}
