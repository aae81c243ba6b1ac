#include "analysis/findings/culprit.h"

#include "analysis/code/places.h"
#include "base/text.h"

/* A place is named if it has this share of what all places have. */
#define LEAST_SHARE 0.25
/* Fewer samples than make up this time prove nothing. */
#define LEAST_SECONDS 0.1
/* A line is named for a leak if it added this share of the gain. */
#define LEAST_SHARE_OF_GAIN 0.1

static double idle_gpu_seconds(const struct jg_timed_place *place)
{
    return jg_larger(place->gpu_idle_seconds * place->active_seconds / place->seconds, 0);
}

static double blocked_seconds(const struct jg_timed_place *place)
{
    return place->by_state[JG_THREAD_BLOCKED];
}

static double copying_seconds(const struct jg_timed_place *place)
{
    return place->fork_faulting_seconds;
}

static double workers_seconds(const struct jg_timed_place *place)
{
    return place->fork_running_seconds;
}

static void name(struct jg_finding *finding, const struct jg_code *code, struct jg_place place,
                 const char *opening)
{
    JG_AUTO_BUFFER text = {0};
    jg_buffer_printf(&text, "%s %s %s.", finding->message, opening,
                     jg_format_place(&code->table, place.stack).text);
    finding->place = place;
    if (text.size < sizeof finding->message)
        jg_text_copy(finding->message, sizeof finding->message, jg_buffer_text(&text));
}

static bool name_longest(struct jg_finding *finding, const struct jg_code *code,
                         double (*seconds_of)(const struct jg_timed_place *), const char *what)
{
    JG_AUTO_BUFFER places = {0};
    jg_code_list_places(&places, code, finding->start_seconds, finding->end_seconds);
    const struct jg_timed_place *longest = NULL;
    double all = 0;
    JG_EACH_ITEM (place, &places, const struct jg_timed_place) {
        all += seconds_of(place);
        longest = !longest || seconds_of(place) > seconds_of(longest) ? place : longest;
    }
    if (!longest || all < LEAST_SECONDS || seconds_of(longest) < LEAST_SHARE * all)
        return false;
    char opening[96];
    snprintf(opening, sizeof opening, "%s of %s was at",
             jg_format_percent(100 * seconds_of(longest) / all).text, what);
    name(finding, code, longest->place, opening);
    return true;
}

void jg_finding_name_grower(struct jg_finding *finding, const struct jg_rule_input *input,
                            double from_bytes, double to_bytes)
{
    const struct jg_code *code = &input->digest->code;
    double middle = (finding->start_seconds + finding->end_seconds) / 2;
    double spike_bytes = input->summary->totals.tree.peak_bytes - to_bytes;
    JG_EACH_ITEM (builder, &code->peak.builders, const struct jg_growth_row) {
        /* Neither what was built before the growth began, nor a spike on top of it. */
        double bytes = jg_smaller((double)builder->kib * JG_KIB, to_bytes - from_bytes);
        if ((double)builder->seen_us / 1e6 < middle ||
            bytes - jg_larger(spike_bytes, 0) < LEAST_SHARE_OF_GAIN * (to_bytes - from_bytes))
            continue;
        char opening[96];
        snprintf(opening, sizeof opening, "%s of that grew at", jg_format_size(bytes).text);
        name(finding, code, (struct jg_place){builder->stack, builder->pid}, opening);
        /* The allocator hands what one line has freed to the next, which then takes no fault. */
        finding->suggestion = "Look for a list or cache that only grows, in that line's loop. The "
                              "line that takes new memory need not be the one that keeps it.";
        return;
    }
}

void jg_finding_name_culprit(struct jg_finding *finding, const struct jg_rule_input *input,
                             enum jg_culprit culprit)
{
    const struct jg_code *code = &input->digest->code;
    if (culprit == JG_CULPRIT_OF_IDLE_GPU)
        name_longest(finding, code, idle_gpu_seconds, "Python's time with the GPU idle");
    else if (culprit == JG_CULPRIT_OF_WAIT)
        name_longest(finding, code, blocked_seconds, "Python's wait");
    else if (culprit == JG_CULPRIT_OF_COPIES &&
             !name_longest(finding, code, copying_seconds, "the copying"))
        name_longest(finding, code, workers_seconds, "their work meanwhile");
}
