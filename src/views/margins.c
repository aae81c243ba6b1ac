#include "views/margins.h"

void jg_view_margins(struct jg_buffer *out, const struct jg_summary *summary)
{
    enum jg_outcome_kind kind = summary->outcome.kind;
    if (kind == JG_OUTCOME_OOM_KILL || kind == JG_OUTCOME_TIME_LIMIT)
        jg_buffer_printf(out, "a lower bound: %d%% over the limit it met", JG_AFTER_LIMIT_PERCENT);
    else
        jg_buffer_printf(out, "%smargins: memory %d%% over its upper bound, time %d%%",
                         summary->advice.is_lower_bound ? "a lower bound; " : "",
                         JG_MEMORY_MARGIN_PERCENT, JG_TIME_MARGIN_PERCENT);
}
