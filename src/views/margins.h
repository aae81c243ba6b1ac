/* What a request rests on, as a clause in lower case. */
#ifndef JG_VIEWS_MARGINS_H
#define JG_VIEWS_MARGINS_H

#include "analysis/summary/summary.h"

void jg_view_margins(struct jg_buffer *out, const struct jg_summary *summary);

#endif
