/* Shortens the commands of a sweep to the arguments that differ. */
#pragma once

#include "views/listing/listing.h"

/* Appends "python train.py ... --lr 0.01 ..." for one of the runs that are the listing's rows. The
 * rows must not change after the first call. */
void jg_describe_differences(struct jg_buffer *out, struct jg_listing *listing, const void *row);
