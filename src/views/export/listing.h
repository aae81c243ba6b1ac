/* The rows of `list` as CSV, and groups as a profile for Snakemake. */
#pragma once

#include "views/listing/listing.h"

void jg_csv_add_keys(struct jg_buffer *out, const struct jg_listing *listing);
void jg_csv_add_row(struct jg_buffer *out, struct jg_listing *listing, const void *row);
/* The threads and resources of each group whose name can be a rule's. */
void jg_export_snakemake_profile(struct jg_buffer *out, const struct jg_listing *groups);
