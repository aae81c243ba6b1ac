/* Names the place in Python code that a finding is about. */
#pragma once

#include "analysis/findings/rule_input.h"

enum jg_culprit {
    JG_NO_CULPRIT,
    JG_CULPRIT_OF_IDLE_GPU,
    JG_CULPRIT_OF_WAIT, /* for storage */
    JG_CULPRIT_OF_COPIES,
};

/* Sets the place, and adds it to the message, if the stacks of the finding's span show one. */
void jg_finding_name_culprit(struct jg_finding *finding, const struct jg_rule_input *input,
                             enum jg_culprit culprit);
/* The same for steady growth between two sizes, with a suggestion that fits. */
void jg_finding_name_grower(struct jg_finding *finding, const struct jg_rule_input *input,
                            double from_bytes, double to_bytes);
