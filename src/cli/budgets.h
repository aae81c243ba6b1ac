/* The budgets of `check`: their options, and how a job fares against them. */
#pragma once

#include "analysis/job/job.h"
#include "options/command.h"
#include "views/text/document.h"

/* These are the exit codes. */
enum jg_budget_verdict {
    JG_WITHIN_BUDGETS,
    JG_OVER_BUDGET,
    JG_CANNOT_TELL,
    JG_BUDGET_VERDICTS
};

enum {
    JG_BUDGETS = 5
};
extern const struct jg_option jg_budget_options[JG_BUDGETS], jg_baseline_option,
    jg_tolerance_option, jg_only_option;
#define JG_BUDGET_OPTIONS                                                                       \
    &jg_budget_options[0], &jg_budget_options[1], &jg_budget_options[2], &jg_budget_options[3], \
        &jg_budget_options[4], &jg_baseline_option, &jg_tolerance_option, &jg_only_option

struct jg_budgets {
    double limits[JG_BUDGETS]; /* NAN for one that was not given */
    double tolerance_percent;
    bool has_choice, is_chosen[JG_BUDGETS]; /* by --only */
    const struct jg_job *baseline;          /* the caller sets this; or NULL */
};

int jg_budgets_read(struct jg_budgets *given, const struct jg_arguments *arguments,
                    struct jg_error *error);
/* Appends a table with a verdict for each. */
enum jg_budget_verdict jg_budgets_judge(struct jg_document *document,
                                        const struct jg_budgets *given, const struct jg_job *job);
