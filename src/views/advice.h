/* Advice as a line to paste. */
#ifndef JG_VIEWS_ADVICE_H
#define JG_VIEWS_ADVICE_H

#include "analysis/advice/advice.h"

/* In the form of the job's scheduler, or else Slurm's. Appends nothing if a figure is unknown. */
void jg_view_request(struct jg_buffer *out, const struct jg_advice *advice, const char *scheduler);

#endif
