#include "analysis/outcome/outcome.h"

#include "base/number.h"
#include "base/text.h"

const char *const jg_outcome_names[JG_OUTCOME_KINDS] = {
    [JG_OUTCOME_SUCCESS] = "success",       [JG_OUTCOME_FAILURE] = "failure",
    [JG_OUTCOME_SIGNAL] = "signal",         [JG_OUTCOME_RUNNING] = "running",
    [JG_OUTCOME_UNKNOWN] = "unknown",       [JG_OUTCOME_OOM_KILL] = "oom_kill",
    [JG_OUTCOME_GPU_OOM] = "gpu_oom",       [JG_OUTCOME_MEMORY_ERROR] = "memory_error",
    [JG_OUTCOME_TIME_LIMIT] = "time_limit", [JG_OUTCOME_INTERRUPTED] = "interrupted",
};

void jg_outcome_add_evidence(struct jg_outcome *outcome, const char *format, ...)
{
    if (outcome->evidence_count == JG_MOST_EVIDENCE)
        return;
    JG_FORMAT_INTO(outcome->evidence[outcome->evidence_count], format);
    outcome->evidence_count++;
}

bool jg_outcome_died_of(const struct jg_outcome *outcome, int signal)
{
    return outcome->signal == signal || outcome->exit_code == JG_SHELL_SIGNAL_BASE + signal;
}

bool jg_outcome_is_failure(enum jg_outcome_kind kind)
{
    return kind != JG_OUTCOME_SUCCESS && kind != JG_OUTCOME_RUNNING && kind != JG_OUTCOME_UNKNOWN &&
           kind != JG_OUTCOME_INTERRUPTED;
}

enum jg_outcome_kind jg_outcome_of_status(const struct jg_end *end)
{
    if (jg_known(end->signal))
        return JG_OUTCOME_SIGNAL;
    int64_t status = jg_or(end->exit_code, end->block_failed);
    if (!jg_known(status))
        return JG_OUTCOME_UNKNOWN;
    return status == 0 ? JG_OUTCOME_SUCCESS : JG_OUTCOME_FAILURE;
}
