/* Looks at the page tables of a family of forks. Relatives have a common page at the same address,
 * so all are asked about the same sample of addresses. */
#pragma once

#include "collect/tree/members.h"

/* Appends a struct jg_fork_reading for each member pointer in `family`, oldest first. */
void jg_forks_look(struct jg_members *members, const struct jg_buffer *family,
                   struct jg_buffer *readings);
