/* The phases of `jobgauge mark`. They belong to the whole job, since the process that makes such a
 * mark ends at once. Each mark comes with a sample of its own. Zeroed, there are none. */
#pragma once

#include "recorder/marks/inbox.h"
#include "recorder/marks/table.h"

struct jg_shell {
    struct jg_buffer waiting, open; /* the owner frees these */
    int64_t begun_us;               /* when the latest began; 0 before the first */
    bool has_deferred;
    bool was_late; /* a sample came long after its mark */
};

/* Keeps a begin or an end for the next sample. */
void jg_shell_take(struct jg_shell *shell, const struct jg_received_mark *received,
                   struct jg_phase_table *table);
/* `defers` keeps new marks for a later sample. Returns false if an end had no phase to close. */
bool jg_shell_read(struct jg_shell *shell, struct jg_phase_table *table, const struct jg_tick *tick,
                   bool defers);
