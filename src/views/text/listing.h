/* `list` for people. */
#pragma once

#include "views/listing/listing.h"
#include "views/text/style.h"

void jg_view_listing(struct jg_buffer *out, const struct jg_style *style,
                     struct jg_listing *listing);
/* The request of each group in a listing of those. */
void jg_view_group_requests(struct jg_buffer *out, const struct jg_style *style,
                            struct jg_listing *groups);
