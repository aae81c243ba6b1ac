/* Our metrics under Prometheus's conventions: base units, the unit in the name, and _total for
 * what only grows. docs/reference/prometheus.md lists them. Not thread-safe. */
#pragma once

#include "recording/series.h"

struct jg_family {
    char name[80];
    const char *help;
    bool is_counter;
    double factor; /* from the unit of the series */
};

/* The first families are not of any series. */
enum {
    JG_FAMILY_INFO,
    JG_FAMILY_STATE,
    JG_FAMILY_STARTED,
    JG_FAMILY_SAMPLED,
    JG_FAMILY_DEADLINE,
    JG_FAMILY_CORES,
    JG_FAMILY_GPU_INFO,
    JG_FAMILY_ALERT,
    JG_FAMILY_PHASE_SECONDS,
    JG_FAMILY_PHASE_CALLS,
    JG_FAMILY_OWN_GAUGE,
    JG_FIXED_FAMILIES,
    JG_FAMILY_COUNT = JG_FIXED_FAMILIES + JG_SCOPE_COUNT * JG_METRIC_COUNT,
};

/* The number of the family that a series belongs to, or -1 if it is left out. */
int jg_family_of(const struct jg_series *series);
const struct jg_family *jg_family(int number);
