/* The estimator's readings as text. Each line is a letter, and the numbers of one struct of
 * collect/memory/readings.h in their order. The line of the counters ends a reading. */
#ifndef READINGS_H
#define READINGS_H

#include <stddef.h>

#include "collect/memory/estimate/estimate.h"

enum line_kind {
    PROCESS_LINE = 'p',
    FORK_LINE = 'f',
    ROLLUP_LINE = 'r',
    GROUP_LINE = 'g',
    OBJECTS_LINE = 'o',
    COUNTERS_LINE = 'c',
};

#define COUNTERS_BYTES offsetof(struct jg_counters, processes)

#endif
