/* Turns the tree's members and totals into the counters that the estimator takes. */
#pragma once

#include "collect/memory/readings.h"
#include "collect/tree/ledger.h"

/* Zeroed, it is ready. The owner frees `counters.processes`. */
struct jg_counter_source {
    struct jg_counters counters;
    int64_t last_id;
    struct jg_usage used; /* at the previous reading */
};

enum jg_change {
    JG_NO_CHANGE,     /* processes have hardly run */
    JG_NO_NEW_MEMORY, /* they have run, but took no page fault and no system time */
    JG_ANY_CHANGE,
};

/* What the members' counters show in this tick. Costs far less than the next. */
enum jg_change jg_counters_compare(const struct jg_counter_source *source,
                                   const struct jg_members *members,
                                   const struct jg_ledger *ledger);
/* Lists the members that were read in this tick or are gone, and gives new ones an id. */
void jg_counters_gather(struct jg_counter_source *source, struct jg_members *members,
                        const struct jg_ledger *ledger);
