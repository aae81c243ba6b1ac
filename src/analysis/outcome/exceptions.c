/* Whether a job that failed did so of an exception, and whether that was for lack of memory. */
#include "analysis/outcome/causes.h"
#include "base/clock.h"
#include "base/units.h"

/* A launcher gives the other ranks a while to end after one has failed. */
#define AFTERMATH_SECONDS 120.0
#define PROMPT_SECONDS 10.0
#define AT_ONCE_SECONDS 2.0

/* Weights, the lightest first. */
enum {
    OF_EXIT = 1,
    OF_CAUGHT,
    OF_WORKER,
    OF_MAIN,
    OF_RANK,
    OF_MEMORY,
};

static enum jg_outcome_kind kind_of(const struct jg_failure *failure)
{
    return strcmp(failure->kind, jg_outcome_names[JG_OUTCOME_GPU_OOM]) == 0 ? JG_OUTCOME_GPU_OOM
           : strcmp(failure->kind, jg_outcome_names[JG_OUTCOME_MEMORY_ERROR]) == 0
               ? JG_OUTCOME_MEMORY_ERROR
               : JG_OUTCOME_FAILURE;
}

static double seconds_before_end(const struct jg_failure *failure, const struct jg_digest *digest)
{
    return jg_seconds(jg_digest_wall_us(digest)) - jg_seconds(failure->time_us);
}

/* A job may ignore a child's exception. So it must soon end with the child's code, or at once. */
static double patience_seconds(const struct jg_failure *failure, const struct jg_digest *digest)
{
    if (kind_of(failure) != JG_OUTCOME_FAILURE || failure->pid == digest->start.pid ||
        jg_known(failure->rank))
        return AFTERMATH_SECONDS;
    bool may_be_its_code =
        jg_or(digest->end.exit_code, 1) == 1 || strcmp(failure->kind, "exit") == 0;
    return may_be_its_code ? PROMPT_SECONDS : AT_ONCE_SECONDS;
}

/* How well it explains the end of the job; 0 for not at all. */
static int weight_of(const struct jg_failure *failure, const struct jg_digest *digest)
{
    if (jg_failure_is_crash(failure))
        return 0;
    bool is_main = failure->pid == digest->start.pid;
    bool is_oom = kind_of(failure) != JG_OUTCOME_FAILURE;
    double seconds = seconds_before_end(failure, digest);
    bool is_exit = strcmp(failure->kind, "exit") == 0;
    /* Jobs catch these to search for a batch size, so any later exception explains more. */
    if (failure->is_fatal != 1)
        return seconds < PROMPT_SECONDS ? OF_CAUGHT : 0;
    if (seconds > patience_seconds(failure, digest))
        return 0;
    /* A launcher's exception only passes on that of its rank. */
    bool is_of_rank = jg_known(failure->rank) && failure->rank != digest->allocation.rank;
    return is_oom       ? OF_MEMORY + is_main
           : is_exit    ? OF_EXIT
           : is_of_rank ? OF_RANK
           : is_main    ? OF_MAIN
                        : OF_WORKER;
}

static void tell_of_place(struct jg_outcome *outcome, const struct jg_stack_table *table,
                          jg_stack stack)
{
    if (!stack)
        return;
    struct jg_place_label place = jg_format_place(table, stack);
    if (jg_stack_cut_at_place(table, stack) == stack)
        jg_outcome_add_evidence(outcome, "It was raised at %s.", place.text);
    else
        jg_outcome_add_evidence(outcome, "It was raised in a call from %s.", place.text);
}

static void tell_of_failure(struct jg_outcome *outcome, const struct jg_failure *failure)
{
    enum {
        SHOWN_BYTES = 200
    };
    struct jg_label when = jg_format_duration(jg_seconds(failure->time_us));
    const char *message = failure->message + strspn(failure->message, " \n");
    int length = (int)strcspn(message, "\n");
    const char *more = length > SHOWN_BYTES                               ? "..."
                       : length > 0 && strchr(".!?", message[length - 1]) ? ""
                                                                          : ".";
    length = (int)jg_min(length, SHOWN_BYTES);
    if (failure->exception[0])
        jg_outcome_add_evidence(outcome, "At %s pid %lld raised %s%s%.*s%s", when.text,
                                (long long)failure->pid, failure->exception, length ? ": " : "",
                                length, message, more);
    else
        jg_outcome_add_evidence(outcome, "At %s, in pid %lld: %.*s%s", when.text,
                                (long long)failure->pid, length, message, more);
}

static void tell_of_survival(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    JG_EACH_ITEM (failure, &digest->marks.failures, const struct jg_failure) {
        if (failure->is_fatal == 1 && kind_of(failure) != JG_OUTCOME_FAILURE) {
            jg_outcome_add_evidence(
                outcome, "At %s pid %lld ran out of %smemory (%s), and the job went on.",
                jg_format_duration(jg_seconds(failure->time_us)).text, (long long)failure->pid,
                kind_of(failure) == JG_OUTCOME_GPU_OOM ? "GPU " : "", failure->exception);
            return;
        }
    }
}

void jg_judge_exceptions(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    bool has_failed = outcome->kind == JG_OUTCOME_FAILURE || outcome->kind == JG_OUTCOME_SIGNAL ||
                      (outcome->kind == JG_OUTCOME_UNKNOWN && digest->has_end);
    const struct jg_failure *best = NULL;
    int best_weight = 0;
    bool main_failed_otherwise = false;
    JG_EACH_ITEM (failure, &digest->marks.failures, const struct jg_failure) {
        int weight = has_failed ? weight_of(failure, digest) : 0;
        /* Of workers the first to fail is the cause; of exceptions that were caught, the last. */
        if (weight > best_weight ||
            (weight == best_weight && (weight == OF_CAUGHT || weight == OF_EXIT)))
            best = failure;
        best_weight = (int)jg_max(best_weight, weight);
        main_failed_otherwise |= weight == OF_MAIN && !jg_known(best->rank);
    }
    if (!best) {
        tell_of_survival(outcome, digest);
        return;
    }
    outcome->failure = best;
    if (strcmp(best->kind, "exit") == 0)
        return;
    tell_of_failure(outcome, best);
    tell_of_place(outcome, &digest->code.table, best->stack);
    if (kind_of(best) == JG_OUTCOME_FAILURE)
        return;
    outcome->certain =
        best->is_fatal == 1 &&
        (best->pid == digest->start.pid ||
         (seconds_before_end(best, digest) < PROMPT_SECONDS && !main_failed_otherwise));
    outcome->kind = kind_of(best);
}
