/* Reads the phases of one process into the table. */
#ifndef JG_RECORDER_MARKS_SLOTS_H
#define JG_RECORDER_MARKS_SLOTS_H

#include "recorder/marks/marking.h"
#include "recorder/marks/table.h"

void jg_slots_read(struct jg_marking *marking, struct jg_phase_table *table,
                   const struct jg_tick *tick);
/* Before jg_marking_close(). */
void jg_slots_forget(struct jg_marking *marking);

#endif
