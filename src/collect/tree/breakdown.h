/* Which processes used what, in a fixed amount of memory however many there were: those with the
 * most memory, those with the most CPU time, and totals by name. Zeroed, it is empty. */
#pragma once

#include "collect/memory/memory.h"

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

/* Appends the payload of a record of the largest processes at this moment, and of the largest by
 * name, for the flight recorder. */
void jg_largest_put(const struct jg_members *members, const struct jg_memory_meter *memory,
                    int64_t now_us, struct jg_buffer *out);
