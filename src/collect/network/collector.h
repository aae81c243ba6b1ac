/* The collector of network traffic. The kernel counts none for a process, so this is the pod's, or
 * the whole machine's. */
#pragma once

#include "collect/collector.h"

extern const struct jg_collector jg_network_collector;

/* Takes the reading that the traffic counts from. `state` is the collector's. */
void jg_network_begin(void *state);
