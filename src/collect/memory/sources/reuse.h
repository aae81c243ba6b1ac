/* Tells a fork's fresh allocations from its copies. malloc hands out again the heap that the parent
 * had freed, or the addresses that the fork has just unmapped, and to the kernel's counters each of
 * those pages is a copy. But a page that was copied for a reference count still resembles the
 * parent's, and one that was allocated anew does not. */
#pragma once

#include "collect/tree/members.h"

/* Estimates how much of its parent's memory the fork has replaced with something else. Parts of a
 * few pages are compared, and not kept. 0 where we may not read them, as under Yama. */
int64_t jg_reused_kib(const struct jg_member *fork, pid_t parent);
