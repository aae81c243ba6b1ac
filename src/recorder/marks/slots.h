/* Reads the phases of one process into the table. */
#pragma once

#include "recorder/marks/process.h"
#include "recorder/marks/table.h"

void jg_slots_read(struct jg_marks_process *process, struct jg_phase_table *table,
                   const struct jg_tick *tick);
