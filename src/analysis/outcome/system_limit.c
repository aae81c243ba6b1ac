/* Whether the job failed because the system refused it something. A refused call leaves little
 * trace, so the verdict rests on the kernel's signals and counts, on how near the job was seen to
 * come, and on what the job itself said. */
#include <signal.h>

#include "analysis/outcome/causes.h"
#include "analysis/outcome/refusal.h"
#include "base/text.h"

/* Lines of a traceback that are not indented name its exceptions. */
static enum jg_refusal refusal_in(const struct jg_failure *failure)
{
    JG_AUTO_BUFFER words = {0};
    jg_buffer_printf(&words, "%s: %s\n", failure->exception, failure->message);
    const char *line = jg_buffer_text(&failure->traceback);
    for (size_t length; *line; line += length + (line[length] == '\n')) {
        length = strcspn(line, "\n");
        if (*line != ' ')
            jg_buffer_printf(&words, "%.*s\n", (int)length, line);
    }
    enum jg_refusal refusal = jg_find_refusal(jg_buffer_text(&words))->refusal;
    bool is_of_memory = strcmp(failure->kind, jg_outcome_names[JG_OUTCOME_MEMORY_ERROR]) == 0;
    return is_of_memory && refusal == JG_NO_REFUSAL ? JG_REFUSED_MEMORY : refusal;
}

static void add_sentences(struct jg_outcome *outcome, const struct jg_limit_verdict *verdict)
{
    for (int i = 0; i < verdict->count; i++)
        jg_outcome_add_evidence(outcome, "%s", verdict->sentences[i]);
}

static bool find_limit(const struct jg_limit_input *input, struct jg_limit_verdict *verdict)
{
    return jg_find_limit_kill(input, true, verdict) || jg_find_refused_task(input, verdict) ||
           jg_find_full_java_heap(input, verdict) || jg_find_full_disk(input, verdict) ||
           jg_find_reached_ulimit(input, verdict);
}

void jg_judge_system_limits(struct jg_outcome *outcome, const struct jg_digest *digest)
{
    const struct jg_failure *failure = outcome->failure;
    bool has_raised = failure && strcmp(failure->kind, "exit") != 0;
    const struct jg_refusal_phrase *logged = jg_find_refusal(digest->system.log.phrase);
    struct jg_limit_input input = {digest, outcome,
                                   has_raised ? refusal_in(failure) : JG_NO_REFUSAL,
                                   has_raised ? failure->pid : JG_UNKNOWN};
    bool is_raised = input.said != JG_NO_REFUSAL;
    bool is_unrelated = has_raised && !is_raised && !jg_failure_tells_of_loss(failure);
    if (!is_raised)
        input.said = logged->refusal;
    bool has_failed = outcome->kind == JG_OUTCOME_FAILURE || outcome->kind == JG_OUTCOME_SIGNAL ||
                      outcome->kind == JG_OUTCOME_MEMORY_ERROR;
    struct jg_limit_verdict verdict = {0};
    if (!has_failed || is_unrelated || jg_known(outcome->stopped_us) ||
        !find_limit(&input, &verdict)) {
        verdict = (struct jg_limit_verdict){0};
        if (outcome->kind != JG_OUTCOME_OOM_KILL && jg_find_limit_kill(&input, false, &verdict))
            jg_outcome_add_evidence(outcome, "The kernel ended one of the job's processes. %s",
                                    verdict.sentences[0]);
        return;
    }
    /* SIGKILL is no answer to a refused call. */
    if (outcome->signal == SIGKILL && !verdict.is_proven)
        return;
    /* All that has been said of a SIGKILL so far is that nothing explains it. */
    if (jg_outcome_died_of(outcome, SIGKILL) && !outcome->lost_worker && !has_raised)
        outcome->evidence_count = 0;
    struct jg_reached_limit *limit = &outcome->limit;
    *limit = verdict.reached;
    limit->is_reached = true;
    limit->is_certain =
        verdict.is_proven || (is_raised && failure->is_fatal == 1) ||
        (input.said != JG_NO_REFUSAL && limit->which >= JG_DISK_SPACE && !isnan(limit->value));
    if (!is_raised && input.said != JG_NO_REFUSAL)
        jg_outcome_add_evidence(outcome, "The job's log ends with \"%s\".", logged->text);
    add_sentences(outcome, &verdict);
    bool is_memory = limit->which == JG_ADDRESS_SPACE || limit->which == JG_DATA_SIZE ||
                     limit->which == JG_JAVA_HEAP;
    if (is_memory && outcome->kind == JG_OUTCOME_FAILURE) {
        outcome->kind = JG_OUTCOME_MEMORY_ERROR;
        outcome->certain = limit->is_certain;
    }
}
