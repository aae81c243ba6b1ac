/* Reads the phases of one process into the table, each with its share of a tick's CPU time and
 * memory. A process measures itself, but only samples see its children and the rest of the job. */
#pragma once

#include "recorder/marks/process.h"
#include "recorder/marks/table.h"

void jg_slots_read(struct jg_marks_process *process, struct jg_phase_table *table,
                   const struct jg_tick *tick);
