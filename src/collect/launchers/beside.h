/* Looks for a launcher that the job's script runs beside our command, as for the workers of a Ray,
 * Dask or Spark cluster. Our command may then be driving the job's other nodes. */
#pragma once

#include "collect/collector.h"

/* Sets the allocation's `launches_beside`, and returns whether that has changed. It becomes 0 only
 * where the script's processes can be seen, and stays 1 once it is. In a job of several nodes this
 * lists all of the user's processes; in any other it does nothing. */
bool jg_find_launches_beside(struct jg_resources *resources, const struct jg_target *target);
