/* For `list` and `check`: the options that choose among many runs. */
#pragma once

#include "analysis/runs/runs.h"
#include "options/command.h"

extern const struct jg_option jg_since_option, jg_until_option, jg_outcome_option, jg_named_option,
    jg_labelled_option, jg_user_option;
#define JG_FILTER_OPTIONS                                                                          \
    &jg_since_option, &jg_until_option, &jg_outcome_option, &jg_named_option, &jg_labelled_option, \
        &jg_user_option

struct jg_run_filter {
    const struct jg_arguments *arguments;
    bool is_set;
    int64_t since_us, until_us;
    unsigned outcomes; /* a bit for each kind; 0 for all */
};

int jg_run_filter_read(struct jg_run_filter *filter, const struct jg_arguments *arguments,
                       struct jg_error *error);
/* Takes a buffer of pointers to runs, and keeps those that pass. Fails for a key that none has. */
int jg_run_filter_apply(const struct jg_run_filter *filter, const struct jg_runs *runs,
                        struct jg_buffer *rows, struct jg_error *error);
