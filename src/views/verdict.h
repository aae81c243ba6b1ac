/* How a job ended, in words that follow its command. */
#ifndef JG_VIEWS_VERDICT_H
#define JG_VIEWS_VERDICT_H

#include "analysis/summary/summary.h"

void jg_view_verdict(struct jg_buffer *out, const struct jg_summary *summary);

#endif
