/* Which processes used what, in a fixed amount of memory however many there were: those with the
 * most memory, those with the most CPU time, and totals by name. Zeroed, it is empty. */
#pragma once

#include <sys/types.h>

#include "recording/records.h"

enum {
    JG_BREAKDOWN_LEADERS = 24,
    JG_BREAKDOWN_NAMES = 48
};

struct jg_breakdown {
    struct jg_process_row by_memory[JG_BREAKDOWN_LEADERS];
    struct jg_process_row by_cpu[JG_BREAKDOWN_LEADERS];
    struct jg_process_row by_name[JG_BREAKDOWN_NAMES];
    struct jg_process_row rest;
};

void jg_breakdown_add(struct jg_breakdown *breakdown, const struct jg_process_row *process);
/* Corrects the peak of a process that has been added. */
void jg_breakdown_raise_peak(struct jg_breakdown *breakdown, pid_t pid, int64_t peak_kib);
/* Appends the payload of a processes record. */
void jg_breakdown_put(const struct jg_breakdown *breakdown, struct jg_buffer *out);
