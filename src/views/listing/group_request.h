/* The request that fits all the runs of a group, as a line to paste and the words around it. */
#pragma once

#include "analysis/runs/groups.h"
#include "views/listing/listing.h"

/* For the group's advice, or for that without its outliers. It has the form of its pattern's
 * scheduler. Appends nothing if a figure is unknown. */
void jg_describe_group_request(struct jg_buffer *out, const struct jg_runs *runs,
                               const struct jg_run_group *group, const struct jg_advice *advice);
/* "The other 11 need: #SBATCH --mem=2G", on one line. Nothing if there is no outlier. */
void jg_describe_request_for_rest(struct jg_buffer *out, const struct jg_runs *runs,
                                  const struct jg_run_group *group);
/* "To fit all 12 runs, request this" */
void jg_describe_group_heading(struct jg_buffer *out, const struct jg_run_group *group);
/* Adds sentences, as strings: why it is a lower bound, and which runs are outliers. */
void jg_list_group_notes(struct jg_buffer *notes, struct jg_listing *listing,
                         const struct jg_run_group *group);
