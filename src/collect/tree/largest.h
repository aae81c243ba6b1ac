/* Lists the job's largest processes at this moment, for the flight recorder. */
#pragma once

#include "collect/memory/memory.h"

/* Appends the payload of a record of the largest processes, and of the largest by name. */
void jg_largest_put(const struct jg_members *members, const struct jg_memory_meter *memory,
                    int64_t now_us, struct jg_buffer *out);
