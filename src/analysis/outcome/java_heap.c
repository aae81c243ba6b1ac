/* Whether a JVM of the job ran out of heap. It keeps no count of that, but it throws
 * OutOfMemoryError only straight after full collections that a failed allocation caused. */
#include "analysis/outcome/refusal.h"
#include "base/clock.h"
#include "base/text.h"

/* Shutdown hooks take a moment, and so does the recorder to notice the end. */
#define LONGEST_EXIT_US (3 * JG_SECOND)
#define LEAST_GAP_US 300
#define FULL_SHARE 0.9
/* G1 wastes the ends of its regions. */
#define G1_FULL_SHARE 0.85
#define PAIR_LENGTHS 3.0
#define EMPTY_SHARE 0.1

static bool has_run_out(const struct jg_java_record *jvm)
{
    double share = jg_real(jvm->used_bytes) / jg_real(jvm->limit_bytes);
    if (strcmp(jvm->cause, "Allocation Stall") == 0) /* ZGC, which has no full collections */
        return share >= FULL_SHARE;
    bool is_for_allocation = strstr(jvm->cause, "Allocation") || jg_text_starts(jvm->cause, "G1 ");
    if (jvm->full_collections < 2 || jvm->after_young_us < -LEAST_GAP_US ||
        !jg_known(jvm->since_full_us) || jvm->since_full_us > LONGEST_EXIT_US)
        return false;
    /* A routine full collection begins as a young one ends. Here another lay between them. */
    bool is_repeated = jvm->after_young_us > jg_max(jvm->full_us / 2, LEAST_GAP_US);
    /* The error frees what the thread held, so the next collection may find nothing. */
    bool is_clear = share >= FULL_SHARE || share < EMPTY_SHARE;
    if (strcmp(jvm->policy, "GarbageFirst") == 0)
        return is_for_allocation && (is_clear || is_repeated || share >= G1_FULL_SHARE);
    /* The other collectors go on with full collections alone once the old generation is tight. */
    bool is_only_pair = jvm->full_collections == 2 &&
                        jg_real(jvm->after_young_us) <= PAIR_LENGTHS * jg_real(jvm->full_us);
    return is_repeated && (is_for_allocation || strcmp(jvm->cause, "Ergonomics") == 0) &&
           (is_clear || is_only_pair);
}

bool jg_find_full_java_heap(const struct jg_limit_input *input, struct jg_limit_verdict *verdict)
{
    bool is_said = input->said == JG_REFUSED_JAVA_HEAP;
    const struct jg_java_record *found = NULL;
    JG_EACH_ITEM (jvm, &input->digest->system.jvms, const struct jg_java_record) {
        if (jg_is_just_before_end(input->digest, jvm->time_us) &&
            (has_run_out(jvm) || (is_said && !found)))
            found = jvm;
    }
    if (!is_said && (!found || input->said != JG_NO_REFUSAL))
        return false;
    verdict->reached = (struct jg_reached_limit){.which = JG_JAVA_HEAP,
                                                 .value = found ? jg_real(found->limit_bytes) : NAN,
                                                 .pid = found ? found->pid : JG_UNKNOWN};
    verdict->is_proven = is_said && found && has_run_out(found);
    if (found)
        jg_limit_verdict_add(verdict, "The Java heap of pid %lld was limited to %s%s.",
                             (long long)found->pid, jg_format_size(verdict->reached.value).text,
                             has_run_out(found)
                                 ? ", and the JVM ended straight after collecting all of it for an "
                                   "allocation, as it does before an OutOfMemoryError"
                                 : "");
    jg_limit_verdict_add(verdict, "Raise -Xmx or -XX:MaxRAMPercentage. By default the heap gets "
                                  "only a quarter of the job's memory.");
    return true;
}
