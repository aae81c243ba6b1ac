/* Shortens the commands of a sweep to the arguments that differ. */
#pragma once

#include "views/listing/listing.h"

/* Appends "python train.py ... --lr 0.01 ..." for a run. It is compared with all the runs of its
 * name, or else of its program, whether or not they are rows. */
void jg_describe_differences(struct jg_buffer *out, struct jg_listing *listing, const void *run);
