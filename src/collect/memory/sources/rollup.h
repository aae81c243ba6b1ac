/* Reads smaps_rollup, which holds up a process's mmap calls for as long as it takes. */
#pragma once

#include "collect/memory/readings.h"
#include "collect/tree/members.h"

/* Adds a struct jg_rollup_reading. Returns whether the process may have had to wait for it. */
bool jg_rollup_read(struct jg_members *members, struct jg_member *member,
                    struct jg_buffer *rollups);
/* The KiB that the whole machine has ever given back with MADV_FREE, or JG_UNKNOWN. While that
 * stands still, no rollup can show more of them. */
int64_t jg_machine_lazy_kib(struct jg_buffer *text);
