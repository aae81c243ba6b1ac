/* This process's region: the shared memory (a memfd) in which it publishes phases and gauges, with
 * a slot for each thread. Thread-safe. */
#pragma once

#include "marks/recorders.h"

/* Makes it at the first call, and shows it to the recorders. NULL if it cannot be made. */
struct jg_region *jg_region_get(void);
/* Shows it to the recorders that do not have it yet. */
void jg_region_offer(void);

/* The rest need the region. NULL if there is no room. */
struct jg_slot *jg_region_add_slot(void);
/* JG_OTHER_PHASES once the table is full. */
int jg_region_find_phase(const char *name, int parent);
/* NULL if there is no room. */
struct jg_shared_gauge *jg_region_find_gauge(const char *name);
struct jg_shared_allocator *jg_region_find_allocator(const struct jg_allocator_identity *identity);
